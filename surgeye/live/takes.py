"""Reads the stored parts of a take as one file."""

import io
import threading
import time
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from typing import IO, Any

from memory_store.feeds import Part
from memory_store.media import Media, MissingMediaError
from memory_store.store import Store
from perception.media.extents import Opener, joined

_POLL_SECONDS = 0.1
_AT_ONCE = 256
_LATE_SECONDS = 4.0


class ArrivingTake(io.RawIOBase):
    """Reading waits for the next part. The file ends where another take begins, or once `stopping` is set."""

    name = ""

    def __init__(self, store: Store, first: Part, stopping: threading.Event) -> None:
        self.part = first
        """The one that is being read."""
        self._store, self._stopping = store, stopping
        self._content = _content(store.media, first)
        self._coming: deque[Part] = deque()

    def open(self) -> IO[bytes]:
        return self  # type: ignore[return-value]

    def has_more(self) -> bool:
        if not self._coming:
            self._coming += self._store.feeds.parts(self.part.case_id, self.part.number + 1, _AT_ONCE)
        return bool(self._coming)

    def is_late(self) -> bool:
        return time.time() - self.part.received_at > _LATE_SECONDS

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._content.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        while not self._stopping.is_set():
            if count := self._content.readinto(buffer):
                return count
            if not self.has_more():
                self._stopping.wait(_POLL_SECONDS)
            elif self._coming[0].start is None:
                self.part = self._coming.popleft()
                self._content = _content(self._store.media, self.part)
            else:
                break
        return 0


def whole_take(media: Media, parts: Sequence[Part]) -> Opener:
    """All of its parts have arrived, so it is seekable."""
    content = lru_cache(1)(lambda index: _content(media, parts[index]).getvalue())
    return lambda: joined((part.size for part in parts), lambda index, at, count: content(index)[at : at + count])


def _content(media: Media, part: Part) -> io.BytesIO:
    """A part that is lost reads as damage. A backup, for one, holds none of them."""
    try:
        with media.open(part.key) as file:
            return io.BytesIO(file.read())
    except MissingMediaError:
        return io.BytesIO(bytes(part.size))
