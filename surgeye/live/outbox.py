"""Holds captured footage until its destination has it, so that an outage of the server loses nothing."""

import threading
import time
from collections import deque
from collections.abc import Callable

from perception.errors import BackendError, BusyError
from surgeye.live.feeds import MAX_PART_BYTES, Destination

MAX_HELD_BYTES = 512 * 2**20
"""Capture waits beyond this, which leaves a gap in a live source."""
_HOLD_SECONDS, _RETRY_SECONDS = 10.0, 1.0
_PART_BYTES = MAX_PART_BYTES // 8


class Outbox:
    def __init__(self) -> None:
        self._pieces: deque[tuple[bytes, float | None]] = deque()
        self._held, self._is_closed = 0, False
        self._changed = threading.Condition()
        self.trouble: str | None = None
        """Why the destination is not taking footage for now."""

    def put(self, content: bytes, start: float | None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._held < MAX_HELD_BYTES or self._is_closed)
            for first in range(0, len(content), _PART_BYTES):
                self._pieces.append((content[first : first + _PART_BYTES], None if first else start))
            self._held += len(content)
            self._changed.notify_all()

    def close(self) -> None:
        """No more footage will come."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether there is footage by then, or by the time that it is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._pieces or self._is_closed, seconds)
            return bool(self._pieces)

    def deliver(self, destination: Destination, case_id: str, number: int) -> None:
        """Send everything as parts from this `number` on, and end the feed once it is closed."""
        while (has_footage := self.wait(_HOLD_SECONDS)) or not self._is_closed or self._pieces:
            if has_footage:
                self._persist(destination.add, case_id, number, *self._next_part())
                number += 1
            elif not self._is_closed:
                self._persist(destination.hold, case_id)
        self._persist(destination.end, case_id)

    def _next_part(self) -> tuple[bytes, float | None]:
        """A backlog goes in fewer, larger parts."""
        with self._changed:
            first, start = self._pieces.popleft()
            content = bytearray(first)
            while self._pieces and self._pieces[0][1] is None and len(content) < _PART_BYTES:
                content += self._pieces.popleft()[0]
            self._held -= len(content)
            self._changed.notify_all()
            return bytes(content), start

    def _persist(self, request: Callable[..., None], *arguments: object) -> None:
        while True:
            try:
                request(*arguments)
            except (BackendError, BusyError) as error:
                self.trouble = str(error)
                time.sleep(_RETRY_SECONDS)
            else:
                self.trouble = None
                return
