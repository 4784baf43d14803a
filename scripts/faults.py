"""The fault run: kills, shared workers, many clients and long recordings, with real processes on loopback.

    python -m scripts.faults kills workers clients
    python -m scripts.faults memory --clip DATA/videos/video47-near-1132s.mp4

Each part prints a line of JSON. The models are the tests' stand-ins, whose right answers are known.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path

import httpx2
import psutil
from sqlalchemy import select

from memory_store import tables
from perception.local import LocalPerceiver
from perception.manifest import RECOGNISER
from perception.media import Recording
from surgeye.api.perception_server import create_perception_app
from surgeye.cli import main
from surgeye.service import Service
from surgeye.settings import Settings
from tests.processes import Process, serving_in_thread
from tests.servers import BUCKET, Postgres, free_port, s3_server, wait_for
from tests.stand_ins import PaintPerceiver, ScriptedChat, scene
from tests.videos import write_video

PATIENCE = 3600
chance = random.Random(0)
http = httpx2.Client(timeout=PATIENCE, trust_env=False, limits=httpx2.Limits(max_connections=None))


forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload(["surgeye.serving", "surgeye.api.app", "agent.engines.remote", "perception.yolo"])


class Forked(Process):
    """A process that starts with its libraries imported, so that its short life is spent on SurgEye's own work."""

    def start(self):
        self.popen = forks.Process(target=run_command, args=(self.command[3:], self.variables, self.log))
        self.popen.start()
        return self

    def kill(self):
        self.popen.kill()
        self.popen.join()

    def is_running(self):
        return self.popen.is_alive()


def run_command(arguments, variables, log):
    os.environ.update(variables)
    sys.argv[1:] = arguments
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    main()


class Rig(ExitStack):
    """A scratch folder, the stand-in model servers, and SurgEye processes that share one store."""

    def __init__(self, perceiver, **settings):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="surgeye-faults-")))
        self.settings = {
            "home": self.folder / "home",
            "perception_url": self.enter_context(serving_in_thread(create_perception_app(Settings(), perceiver))),
            "llm_url": self.enter_context(ScriptedChat()).url,
            **settings,
        }
        self.service = self.enter_context(Service(Settings(**self.settings)))

    def start(self, command, variables=None, kind=Forked):
        port = free_port()
        variables = {f"SURGEYE_{name.upper()}": value for name, value in self.settings.items()} | (variables or {})
        log = self.folder / f"{port}.log"
        return self.enter_context(kind([command, "--port", port], port, variables, log))

    def operation(self, number, seconds=120):
        """A different one each time, so that no case can borrow another's analysis."""
        starts = sorted(chance.sample(range(seconds - 10), 5))
        spans = [(start, start + chance.randint(3, 9)) for start in starts]
        draw = scene(grasper=spans[::2], bleeding=spans[1:2], black=spans[3:4], clipping_from=starts[2])
        return write_video(self.folder / f"case-{number}.mp4", seconds, 2, draw=draw)

    def counts(self):
        return self.service.jobs.counts()

    def settle(self):
        wait_for(lambda: time.sleep(0.5) or not (self.counts()["queued"] + self.counts()["analyzing"]), PATIENCE)

    def audit(self, paths):
        """Compares every stored row of evidence with those of an undisturbed run."""
        cases = [case for case in self.service.cases() if case.parts]
        ready = {case.name: case for case in cases if case.status == "ready"}
        equal = duplicates = rows = 0
        with Service(Settings(home=self.folder / "reference"), perceiver=PaintPerceiver()) as reference:
            for path in (path for path in paths if path.name in ready):
                found = evidence(self.service, ready[path.name])
                equal += found == evidence(reference, reference.analyse(reference.add_case(path).id))
                duplicates += found.total() - len(found)
                rows += found.total()
        totals = {"sent": len(paths), "cases": len(cases), "ready": len(ready), "equal_timelines": equal}
        return totals | {"rows": rows, "duplicate_rows": duplicates}


def evidence(service, case):
    (source,) = service.store.sources.of(case.id)
    rows = Counter()
    with service.store.database.read() as connection:
        for table in (tables.outputs, tables.coverage, tables.findings, tables.shapes):
            columns = [c for c in table.c if c.name != "source_id"]
            found = connection.execute(select(*columns).where(table.c.source_id == source.id))
            # A failure is a record of the past, and counts only while the span has no evidence.
            rows.update((table.name, *row) for row in found if "failed" not in row)
    timeline = service.timeline(case.id)
    return rows + Counter([*timeline.intervals(), *timeline.coverage()])


def slow(seconds_per_frame):
    return PaintPerceiver(lambda images, tasks: time.sleep(seconds_per_frame * len(images)))


def upload(server, path):
    return http.post(f"{server.url}/v1/cases", files={"file": (path.name, path.read_bytes())}).raise_for_status().json()


def kills(options):
    """`surgeye serve` on SQLite is killed many times. A client sends a case in each life, and again if unanswered."""
    perceiver, moments = slow(0.02), Counter()
    with Rig(perceiver) as rig, ThreadPoolExecutor(1) as client:
        paths, acknowledged = [rig.operation(number) for number in range(options.kills - options.kills // 5)], {}

        def send(path):
            with suppress(httpx2.TransportError):
                acknowledged[path] = upload(server, path)["id"]

        server, waiting = rig.start("serve"), iter(paths)
        for number in range(options.kills):
            if number % 5 == 4:
                time.sleep(chance.uniform(0, 5))
                moments["starting"] += 1
            else:
                server.ready()
                client.submit(send, next(waiting))
                time.sleep(chance.uniform(0, 2.5) ** 2)
                moments["analysing" if rig.counts()["analyzing"] else "receiving, queued or idle"] += 1
            server.kill()
            server.start()
        server.ready()
        for path in set(paths) - set(acknowledged):
            upload(server, path)
        rig.settle()
        lost = len(set(acknowledged.values()) - {case.id for case in rig.service.cases()})
        folders = len(list((rig.folder / "home/media").iterdir()))
        again = perceiver.frames["event"] - 120 * len(paths)
        audit = rig.audit(paths)
        left = {"media_folders": folders, "lock_files": len(list(rig.folder.glob("home/*-locks/*")))}
        return {"kills": moments, "lost": lost, **audit, **left, "frames_computed_again": again}


def workers(options):
    """Two workers share PostgreSQL and S3. One is killed in mid-case and never comes back."""
    perceiver = slow(0.02)
    with Postgres() as postgres, s3_server() as s3:
        os.environ.update(s3)
        with Rig(perceiver, database_url=postgres.new_database(), storage_url=f"s3://{BUCKET}/faults") as rig:
            api = rig.start("serve", s3 | {"SURGEYE_JOBS": 0})
            pair = [rig.start("worker", s3) for _ in range(2)]
            for process in (api, *pair):
                process.ready()

            def finished(worker):
                return worker.log.read_text().count("case analysed")

            paths = [rig.operation(number) for number in range(16)]
            for path in paths:
                upload(api, path)
            wait_for(lambda: finished(pair[0]) >= 2 and rig.counts()["analyzing"] == 4, PATIENCE)
            pair[0].kill()
            killed_at = time.monotonic()
            wait_for(lambda: "adopting jobs" in pair[1].log.read_text(), PATIENCE)
            adopted = round(time.monotonic() - killed_at, 1)
            rig.settle()
            shares = {"by_killed_worker": finished(pair[0]), "by_survivor": finished(pair[1])}
            again = perceiver.frames["event"] - 120 * len(paths)
            return rig.audit(paths) | shares | {"seconds_to_adoption": adopted, "frames_computed_again": again}


def clients(options):
    """50 clients ask 10 questions each of `surgeye serve` on SQLite, while it analyses half of the cases."""
    with Rig(slow(0.02)) as rig:
        server = rig.start("serve").ready()
        ready = [upload(server, rig.operation(number))["id"] for number in range(4)]
        rig.settle()
        busy = [upload(server, path)["id"] for path in [rig.operation(number, 300) for number in range(4, 8)]]

        def ask(case_id):
            question = chance.choice(["Was there a grasper?", "Was there any bleeding?", "Was there a hook at 0:30?"])
            began = time.monotonic()
            response = http.post(f"{server.url}/v1/chat", json={"case_id": case_id, "question": question})
            wrong = response.json().get("value") not in (None, "hook" not in question)
            outcome = response.json().get("status") or response.json()["detail"]
            return response.status_code, outcome, wrong, time.monotonic() - began

        with ThreadPoolExecutor(50) as pool:
            codes, statuses, wrong, seconds = zip(*pool.map(ask, islice(cycle(ready + busy), 500)), strict=True)
        outcome = {"http": Counter(codes), "answers": Counter(statuses), "wrong_answers": sum(wrong)}
        return outcome | {"median_seconds": round(statistics.median(seconds), 1)}


class Replay:
    """The starter pack's real outputs for a clip, over and over, so that stored rows have their true size."""

    def __init__(self, clip, seconds_per_frame=0.0):
        model = LocalPerceiver()
        images = [picture.image for picture in Recording.open([clip]).pictures(0.25)]
        self.manifest, self.device_name, self.pause = model.manifest, model.device_name, seconds_per_frame
        self._outputs = cycle(model.perceive(images, [*model.manifest.tasks, RECOGNISER]))

    def perceive(self, images, tasks):
        time.sleep(self.pause * len(images))
        return list(islice(self._outputs, len(images)))


def memory(options):
    """A fresh worker's peak memory and CPU time for one case, after a short one that loads its libraries."""
    replay, results = Replay(options.clip), {"fps": options.fps}
    flat = scene(size=(3840, 2160))(0)
    runs = {
        "1 hour": (3600, 1, scene(), options.fps),
        "10 hours": (36000, 1, scene(), options.fps),
        "4K, 10 s": (10, 2, lambda time: flat, 1),
        "4K, 60 s": (60, 2, lambda time: flat, 1),
    }
    for name, (seconds, rate, draw, fps) in runs.items():
        replay.pause = 0.25 * name.startswith("4K")
        with Rig(replay, fps=fps) as rig:
            worker = psutil.Process(rig.start("worker", kind=Process).ready().popen.pid)
            encoding = {"g": "10", "preset": "ultrafast"}
            for path in (
                rig.operation(0, 30),
                write_video(rig.folder / "a.mp4", seconds, rate, draw=draw, options=encoding),
            ):
                before = sum(worker.cpu_times()[:2])
                rig.service.enqueue(rig.service.add_case(path).id)
                rig.settle()
            assert rig.counts()["ready"] == 2
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.pid}/status").read_text())[1]
            results[name] = {
                "peak_mb": int(peak) // 1024,
                "cpu_seconds": round(sum(worker.cpu_times()[:2]) - before, 1),
            }
    return results


if __name__ == "__main__":
    parts = {part.__name__: part for part in (kills, workers, clients, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--kills", type=int, default=100, help="For `kills`: how many.")
    parser.add_argument("--clip", type=Path, help="For `memory`: real footage whose outputs are replayed.")
    parser.add_argument("--fps", type=float, default=0.1, help="For `memory`: the long recordings' sampling rate.")
    options = parser.parse_args()
    if "memory" in options.parts and not options.clip:
        parser.error("memory needs --clip")
    for name in [name for name in os.environ if name.startswith("SURGEYE_") and not name.startswith("SURGEYE_TEST")]:
        del os.environ[name]  # The run must not touch a real installation.
    for name in options.parts:
        print(json.dumps({name: parts[name](options)}), flush=True)
