"""Decodes a feed as it arrives, and keeps its newest samples for the models."""

import logging
import threading
from collections import deque
from dataclasses import dataclass
from typing import Self

from memory_store.feeds import Part
from memory_store.store import Store
from perception.errors import BackendError, SurgEyeError
from perception.media.growing import growing_pictures
from perception.spans import EPSILON
from perception.stage import Picture
from surgeye.live.takes import ArrivingTake

BACKLOG = 60
"""Pictures. What the models have not got to by then is left until the feed ends."""
_POLL_SECONDS, _RETRY_SECONDS = 0.1, 2.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Sample:
    picture: Picture
    take: int
    received_at: float
    """When the last of the footage that it stands for arrived."""


class Sampler:
    """A context manager, in which it decodes in a thread of its own."""

    def __init__(self, store: Store, case_id: str, fps: float, after: float) -> None:
        self._store, self._case_id, self._fps, self._until = store, case_id, fps, after
        self._waiting: deque[Sample] = deque(maxlen=BACKLOG)
        self._changed, self._stopping = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="sampler", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._thread.join()

    def wait(self, seconds: float) -> bool:
        """Whether there is a sample by then."""
        with self._changed:
            return bool(self._changed.wait_for(lambda: self._waiting, seconds))

    def take(self, after: float, most: int) -> list[Sample]:
        """The newest samples that follow this time, in order. If there are none, the oldest that was skipped."""
        with self._changed:
            fresh = [sample for sample in self._waiting if sample.picture.start >= after - EPSILON][-most:]
            for sample in (taken := fresh or list(self._waiting)[:1]):
                self._waiting.remove(sample)
            return taken

    def _run(self) -> None:
        done = -1
        while not self._stopping.wait(_POLL_SECONDS):
            try:
                if newest := [take for take in self._store.feeds.takes(self._case_id) if take.number > done][-1:]:
                    self._decode(newest[0])
                    done = newest[0].number
            except BackendError:
                log.warning("feed not read", exc_info=True, extra={"case_id": self._case_id})
                self._stopping.wait(_RETRY_SECONDS)

    def _decode(self, first: Part) -> None:
        file = ArrivingTake(self._store, first, self._stopping)
        try:
            for picture in growing_pictures(file, self._fps, first.start or 0.0):
                if picture.start >= self._until - EPSILON:
                    with self._changed:
                        self._until = picture.end
                        self._waiting.append(Sample(picture, first.number, file.part.received_at))
                        self._changed.notify()
        except BackendError:
            raise
        except Exception as error:
            if not self._stopping.is_set():
                log.warning("take not decoded", exc_info=True, extra={"case_id": self._case_id})
                cause = error if isinstance(error, SurgEyeError) else type(error).__name__
                self._store.feeds.update(self._case_id, problem=f"Cannot read the feed: {cause}.")
