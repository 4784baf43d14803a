"""What routes share: the service, and bounded queues."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, Request

from perception.errors import BusyError
from surgeye.service import Service


async def _service(request: Request) -> Service:
    return request.app.state.service


Wired = Annotated[Service, Depends(_service)]


class Slots:
    """Admits a fixed number of requests at once, and turns the next away without making it wait."""

    def __init__(self, count: int, what: str) -> None:
        self._free = threading.BoundedSemaphore(count)
        self._message = f"{count} {what} are in progress, which is the limit. Try again shortly."

    @contextmanager
    def take(self) -> Iterator[None]:
        if not self._free.acquire(blocking=False):
            raise BusyError(self._message)
        try:
            yield
        finally:
            self._free.release()


QUESTIONS = Slots(128, "questions")
UPLOADS = Slots(64, "uploads")
CLIPS = Slots(16, "perception requests")
