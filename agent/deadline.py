"""When work on a question has to stop."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from perception.errors import BackendError, SurgEyeError


class AbandonedError(SurgEyeError):
    """Whoever asked has left."""


class Deadline:
    """One for the whole question: all of its model calls, their retries and its queries."""

    def __init__(self, seconds: float = math.inf, abandoned: threading.Event | None = None) -> None:
        self._seconds, self._abandoned = seconds, abandoned
        self._end = time.monotonic() + seconds

    def check(self) -> None:
        if self._abandoned and self._abandoned.is_set():
            raise AbandonedError("The question was stopped, because its client left.")
        if time.monotonic() > self._end:
            raise BackendError(
                f"The question timed out after {self._seconds:g} s. If the language model is just slow, raise "
                "SURGEYE_QUESTION_TIMEOUT."
            )

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For waits that may rightly take long: analysing footage, and the embedded model's set-up and queue."""
        left, self._end = self._end - time.monotonic(), math.inf
        try:
            yield
        finally:
            self._end = time.monotonic() + left
