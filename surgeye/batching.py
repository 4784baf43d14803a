"""Lets many requests share the batches of one model."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from prometheus_client import Gauge, Histogram

from perception.errors import BusyError
from perception.manifest import Manifest
from perception.stage import FrameOutput, Image, Perceiver

_WAITING = Gauge("surgeye_perception_queue_frames", "Frames that are waiting for the model.")
_BATCH = Histogram("surgeye_perception_batch_frames", "Frames in a batch.", buckets=(1, 2, 4, 8, 16, 32, 64, 128))


@dataclass(eq=False)
class _Request:
    images: Sequence[Image]
    tasks: tuple[str, ...]
    result: Future[list[FrameOutput]] = field(default_factory=Future)


class BatchingPerceiver:
    """Requests for the same tasks that arrive while the model is busy run together. A lone one is not held back."""

    def __init__(self, model: Perceiver, max_batch: int = 64, max_waiting: int = 512) -> None:
        self._model, self._max_batch, self._max_waiting = model, max_batch, max_waiting
        self._waiting: list[_Request] = []
        self._lock = threading.Lock()
        self._runner = ThreadPoolExecutor(1, "model")

    @property
    def manifest(self) -> Manifest:
        return self._model.manifest

    @property
    def device_name(self) -> str:
        return self._model.device_name

    @property
    def waiting(self) -> int:
        return sum(len(request.images) for request in self._waiting)

    def perceive(self, images: Sequence[Image], tasks: Sequence[str]) -> list[FrameOutput]:
        request = _Request(images, tuple(sorted(tasks)))
        with self._lock:
            if self._waiting and self.waiting + len(images) > self._max_waiting:
                raise BusyError("The perception queue is full. Try again shortly.")
            self._waiting.append(request)
            _WAITING.set(self.waiting)
        self._runner.submit(self._run_next)
        return request.result.result()

    def _run_next(self) -> None:
        batch: list[_Request] = []
        with self._lock:
            room = self._max_batch
            for request in self._waiting:
                if not batch or (request.tasks == batch[0].tasks and len(request.images) <= room):
                    batch.append(request)
                    room -= len(request.images)
            self._waiting = [request for request in self._waiting if request not in batch]
            _WAITING.set(self.waiting)
        if batch:
            self._run(batch)

    def _run(self, batch: list[_Request]) -> None:
        images = [image for request in batch for image in request.images]
        _BATCH.observe(len(images))
        try:
            outputs = self._model.perceive(images, batch[0].tasks)
        except Exception as error:
            if len(batch) == 1:
                batch[0].result.set_exception(error)
            else:  # One request's frame, or the size of the batch, must not fail the others.
                for request in batch:
                    self._run([request])
            return
        for request in batch:
            request.result.set_result(outputs[: len(request.images)])
            outputs = outputs[len(request.images) :]
