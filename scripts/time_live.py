"""Measures a live feed, with the real models, a real server and the `ffmpeg` program, all on loopback.

    python -m scripts.time_live CLIP [lag] [upload] [memory]

CLIP is some seconds of surgery, which are played in a loop.
"""

import argparse
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import numpy as np
import psutil

QUESTIONS = (
    "Which phase is this?",
    "How long has the hook been in view?",
    "Was the clipper used?",
    "Which instruments are in view now?",
    "When did the grasper first appear?",
)
SURGEYE = (sys.executable, "-m", "surgeye")
FFMPEG = ("ffmpeg", "-nostdin", "-loglevel", "error", "-y")


class Server:
    def __init__(self, url: str, process: psutil.Popen) -> None:
        self.url, self.process = url, process
        self.http = httpx2.Client(base_url=url, timeout=600, trust_env=False)

    def get(self, path: str) -> Any:
        return self.http.get(path).raise_for_status().json()

    def ask(self, case_id: str, question: str) -> float:
        began = time.monotonic()
        self.http.post("/v1/chat", json={"case_id": case_id, "question": question}).raise_for_status()
        return time.monotonic() - began

    def live_case(self) -> str:
        return until(lambda: self.get("/v1/live"))[0]["id"]


def lag(server: Server, clip: Path, seconds: float) -> None:
    """The time since ffmpeg was started, less the time that has evidence, at moments that ignore the sampling."""
    port = free_port(socket.SOCK_DGRAM)
    address = f"udp://127.0.0.1:{port}"
    with running(*SURGEYE, "live", address, "--server", server.url) as sender:
        until(lambda: any(each.laddr.port == port for each in sender.net_connections("udp")))
        began = time.monotonic()
        with running(
            *FFMPEG, "-re", "-stream_loop", -1, "-i", clip, *"-c copy -f mpegts".split(), f"{address}?pkt_size=1316"
        ):
            case = server.live_case()
            until(lambda: server.get(f"/v1/cases/{case}")["duration"] >= 10)

            def lags() -> Iterator[float]:
                for _ in range(round(seconds / 0.37)):
                    time.sleep(0.37)
                    yield time.monotonic() - began - server.get(f"/v1/cases/{case}")["duration"]

            report("Evidence behind", list(lags()))
            with asking(server, case) as times:
                behind = list(lags())
            report("Evidence behind, during questions", behind)
            report("A question, during the feed", times)
            server.http.delete(f"/v1/cases/{case}")


def upload(server: Server, clip: Path, seconds: float) -> None:
    ffmpeg("-stream_loop", 30, "-i", clip, "-c", "copy", long := clip.with_name("long.mp4"))
    with long.open("rb") as file:
        case = server.http.post("/v1/cases", files={"file": file}).raise_for_status().json()
    before = until(lambda: server.get(f"/v1/cases/{case['id']}")["progress"])
    began = time.monotonic()
    with asking(server, "sample") as times:
        time.sleep(seconds)
    done = (server.get(f"/v1/cases/{case['id']}")["progress"] - before) * case["duration"]
    report("A question, during an upload's analysis", times)
    print(f"That analysis meanwhile: {done / (time.monotonic() - began):.1f} s of footage a second")
    server.http.delete(f"/v1/cases/{case['id']}")


def memory(server: Server, source: Path, folder: Path, speed: float) -> None:
    ffmpeg("-i", source, "-an", "-vf", "fps=2,scale=426:240", "-g", 20, small := folder / "small.mp4")
    ffmpeg("-stream_loop", -1, "-i", small, "-t", 7200, "-c", "copy", long := folder / "two-hours.mp4")
    with running(*SURGEYE, "live", long, "--server", server.url, "--speed", speed) as sender:
        case = server.live_case()
        for minutes in (15, 30, 60, 90, 115):
            until(lambda at=60 * minutes: server.get(f"/v1/cases/{case}/live")["case"]["duration"] >= at)
            own, its = (process.memory_info().rss / 2**20 for process in (server.process, sender))
            print(f"Memory at {minutes} min: the server {own:.0f} MiB, the command {its:.0f} MiB", flush=True)


@contextmanager
def asking(server: Server, case_id: str) -> Iterator[list[float]]:
    """One question after another, throughout the block. It gives their times."""
    times: list[float] = []
    done, questions = threading.Event(), cycle(QUESTIONS)

    def keep_asking() -> None:
        while not done.is_set():
            times.append(server.ask(case_id, next(questions)))

    (thread := threading.Thread(target=keep_asking)).start()
    try:
        yield times
    finally:
        done.set()
        thread.join()


@contextmanager
def serving(home: Path, **variables: object) -> Iterator[Server]:
    port = free_port(socket.SOCK_STREAM)
    variables |= {"SURGEYE_HOME": home, "SURGEYE_DATABASE_URL": "", "SURGEYE_STORAGE_URL": "", "SURGEYE_API_KEYS": ""}
    log = home.with_suffix(".log")
    with log.open("wb") as file, running(*SURGEYE, "serve", "--port", port, output=file, **variables) as process:
        until(lambda: "perception loaded" in log.read_text() or "SURGEYE_PERCEPTION_URL" in os.environ)
        server = Server(f"http://127.0.0.1:{port}", process)
        until(lambda: server.get("/v1/model")["state"] != "preparing")
        yield server


@contextmanager
def running(*command: object, output: Any = subprocess.DEVNULL, **variables: object) -> Iterator[psutil.Popen]:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with psutil.Popen(list(map(str, command)), stdout=output, stderr=output, env=environment) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def until(condition: Callable[[], Any], seconds: float = 1200) -> Any:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if found := condition():
                return found
        time.sleep(0.25)
    raise TimeoutError


def free_port(kind: socket.SocketKind) -> int:
    with socket.socket(type=kind) as address:
        address.bind(("127.0.0.1", 0))
        return address.getsockname()[1]


def ffmpeg(*arguments: object) -> None:
    subprocess.run([*FFMPEG, *map(str, arguments)], check=True)


def report(what: str, seconds: list[float]) -> None:
    median, high = np.percentile(seconds, (50, 90))
    print(f"{what}: median {median:.1f} s, 90th percentile {high:.1f} s ({len(seconds)} readings)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("parts", nargs="*", default=["lag", "upload", "memory"])
    parser.add_argument("--seconds", type=float, default=30, help="of each timing")
    parser.add_argument("--fps", type=float, default=0.02, help="samples a second of the two-hour feed")
    parser.add_argument("--speed", type=float, default=120, help="at which that feed is played")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder, clip = Path(name), Path(name) / "1080p.mp4"
        if timed := [part for part in (lag, upload) if part.__name__ in options.parts]:
            encoding = "-t 6 -an -vf scale=1920:1080 -r 25 -c:v libx264 -preset veryfast -b:v 8M -g 50 -pix_fmt yuv420p"
            ffmpeg("-i", options.clip, *encoding.split(), clip)
            with serving(folder / "timed") as server:
                report("A question, alone", [server.ask("sample", question) for question in QUESTIONS[:4]][1:])
                for part in timed:
                    part(server, clip, options.seconds)
        if "memory" in options.parts:
            # No question is asked, so the language model need not be loaded.
            unused = {
                "SURGEYE_LLM_URL": f"http://127.0.0.1:{free_port(socket.SOCK_STREAM)}/v1",
                "SURGEYE_LLM_MODEL": "none",
            }
            with serving(folder / "memory", SURGEYE_FPS=options.fps, **unused) as server:
                memory(server, options.clip, folder, options.speed)


if __name__ == "__main__":
    main()
