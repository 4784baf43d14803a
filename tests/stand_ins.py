"""Stand-ins for the two models, so that tests of the service are quick and know the right answer.

`python -m tests.stand_ins PORT [SECONDS_PER_FRAME]` runs the real perception server around the stand-in.
"""

import json
import re
import socket
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from agent.engines.base import Readiness
from perception.errors import BackendError
from perception.manifest import RECOGNISER, Manifest
from perception.stage import Candidate, FrameOutput, TaskOutput
from tests.engines import ScriptedEngine
from tests.videos import TISSUE


def _pathway(task, decoder, *labels):
    labels = [{"name": name, "validated": True} for name in labels]
    return {"task": task, "decoder": decoder, "labels": labels, "rank": 1, "width": 1}


MANIFEST = Manifest(
    name="paint",
    licence="none",
    procedure=None,
    backbone={"model": "none", "weights": None, "size": (8, 8), "branch_at": 0},
    pathways={
        "detection": _pathway("detection", "boxes", "grasper", "hook"),
        "event": _pathway("event", "labels", "bleeding"),
        "phase": _pathway("phase", "phases", "preparation", "clipping_cutting"),
    },
)
BLUE, YELLOW, GREEN = (30, 30, 230), (230, 230, 30), (30, 230, 30)


def scene(grasper=(), bleeding=(), black=(), clipping_from=float("inf"), size=(160, 120)):
    """A `draw` function for `write_video`. The first three arguments list (start, end) spans."""

    def draw(time):
        def during(spans):
            return any(start <= time < end for start, end in spans)

        width, height = size
        image = np.full((height, width, 3), 0 if during(black) else TISSUE, np.uint8)
        if not during(black):
            if during(grasper):
                image[height // 4 : height // 2, width // 4 : width // 2] = BLUE
            if during(bleeding):
                image[-height // 4 :, : width // 4] = YELLOW
            if time >= clipping_from:
                image[-height // 4 :, -width // 4 :] = GREEN
        return image

    return draw


class PaintPerceiver:
    """Finds the colours that `scene` paints. `before(images, tasks)` lets a test stall it or make it fail."""

    device_name = "easel"

    def __init__(self, before=None, manifest=MANIFEST):
        self.before, self.manifest = before, manifest
        self.frames = Counter()

    def perceive(self, images, tasks):
        if self.before:
            self.before(images, tasks)
        self.frames.update(dict.fromkeys(tasks, len(images)))
        return [_look(image, tasks) for image in images]


class RecognisingPerceiver(PaintPerceiver):
    """Only `bleeding` holds for any procedure. The recogniser gives `score`, or `score(whether there is green)`."""

    def __init__(self, score):
        fields = MANIFEST.model_dump()
        for name in ("detection", "phase"):
            for label in fields["pathways"][name]["labels"]:
                label["procedures"] = ["cholecystectomy"]
        recogniser = {"procedure": "cholecystectomy", "accept": 0, "accept_alone": -0.6, "reject": -1}
        super().__init__(manifest=Manifest(**fields | {"procedure": "cholecystectomy", RECOGNISER: recogniser}))
        self.score = score

    def perceive(self, images, tasks):
        outputs = super().perceive(images, [task for task in tasks if task != RECOGNISER])
        for image, output in zip(images, outputs, strict=True) if RECOGNISER in tasks else ():
            self.frames[RECOGNISER] += 1
            if not output.unusable:
                score = self.score(shows(image, GREEN)) if callable(self.score) else self.score
                output.tasks[RECOGNISER] = TaskOutput([score])
        return outputs


def shows(image, colour):
    return _where(image, colour).mean() > 0.01


def _where(image, colour):
    step = max(1, min(image.shape[:2]) // 60)
    return np.abs(image[::step, ::step].astype(int) - colour).max(axis=2) < 60


def _look(image, tasks):
    if image.max() < 20:
        return FrameOutput(unusable="blank")
    boxes = []
    if shows(image, BLUE):
        blue = _where(image, BLUE)
        (ys, xs), (height, width) = np.nonzero(blue), blue.shape
        box = (xs.min() / width, ys.min() / height, (xs.max() + 1) / width, (ys.max() + 1) / height)
        boxes = [Candidate("grasper", 0.9, tuple(map(float, box)))]
    clipping = float(shows(image, GREEN))
    outputs = {
        "detection": TaskOutput([0.9 * len(boxes), 0.0], boxes),
        "event": TaskOutput([float(shows(image, YELLOW))]),
        "phase": TaskOutput([1 - clipping, clipping]),
    }
    return FrameOutput(tasks={task: outputs[task] for task in tasks})


class UnreadyEngine(ScriptedEngine):
    """Like the embedded model on a first start. A reply waits until the test changes `readiness`."""

    readiness = Readiness("preparing", "Downloading the model", 0.4)

    def reply(self, request):
        with request.deadline.paused():
            while self.readiness.state == "preparing":
                request.deadline.check()
                time.sleep(0.02)
        if self.readiness.state == "failed":
            raise BackendError(self.readiness.detail)
        return super().reply(request)


class ScriptedChat(ThreadingHTTPServer):
    """An OpenAI-compatible server. It writes a query for the questions in `script` and those of the form below."""

    request_queue_size = 256

    def __init__(self, port=0, host="127.0.0.1"):
        super().__init__((host, port), _ChatHandler)
        self.url = f"http://{host}:{self.server_port}/v1"
        self.requests, self.script = [], {"How long was the hook in view?": "duration(hook)"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


_QUESTION = re.compile(r"(Was there|When was there first) (?:a |any )?(\w+)(?: at ([\d:]+))?\?")


def _query_for(question):
    if asked := _QUESTION.fullmatch(question):
        scope = f', at="{asked[3]}"' if asked[3] else ""
        return f"{'seen' if asked[1] == 'Was there' else 'start'}({asked[2]}{scope})"
    return None


class _ChatHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send({"object": "list", "data": [{"id": "scripted", "object": "model"}]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        question = str(request["messages"][-1]["content"])
        if query := self.server.script.get(question) or _query_for(question):
            arguments = json.dumps({"query": query, "final": True})
            call = {"id": "1", "type": "function", "function": {"name": "query", "arguments": arguments}}
            message = {"role": "assistant", "tool_calls": [call]}
        else:
            message = {"role": "assistant", "content": "I cannot tell."}
        self._send({"id": "1", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    def _send(self, content):
        body = json.dumps(content).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class TricklingServer:
    """Answers any request with a byte now and then, for ever, so that no socket's timeout is ever reached."""

    def __init__(self):
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.asked, self.hung_up, self._stopping = threading.Event(), threading.Event(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._stopping.set()
        with suppress(OSError):  # Wakes the thread in `accept`.
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._trickle, args=[self._socket.accept()[0]], daemon=True).start()

    def _trickle(self, connection):
        with connection:
            try:
                connection.recv(2**16)
                self.asked.set()
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nX-Slow: ")
                while not self._stopping.wait(0.05):
                    connection.sendall(b"x")
            except OSError:
                self.hung_up.set()


if __name__ == "__main__":
    from surgeye.serving import serve_perception
    from surgeye.settings import Settings

    pause = float(sys.argv[2]) if sys.argv[2:] else 0.0
    model = PaintPerceiver(lambda images, tasks: time.sleep(pause * len(images)))
    serve_perception(Settings(), model, "127.0.0.1", int(sys.argv[1]))
