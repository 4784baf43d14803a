"""Reads the stored parts of a take as one file."""

import io
import threading
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from itertools import accumulate
from typing import IO, Any, cast

from memory_store.feeds import Part
from memory_store.media import Media, MissingMediaError
from memory_store.store import Store
from perception.media.extents import Opener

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
    return lambda: cast(IO[bytes], _WholeTake(media, parts))


class _WholeTake(io.RawIOBase):
    """All of its parts have arrived, so it is seekable."""

    name = ""

    def __init__(self, media: Media, parts: Sequence[Part]) -> None:
        self._media, self._parts = media, parts
        self._starts = list(accumulate((part.size for part in parts), initial=0))
        self._position, self._held, self._content = 0, -1, io.BytesIO()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._starts[-1])[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._starts, self._position) - 1
        if index == len(self._parts):
            return 0
        if index != self._held:
            self._held, self._content = index, _content(self._media, self._parts[index])
        self._content.seek(self._position - self._starts[index])
        self._position += (count := self._content.readinto(buffer))
        return count


def _content(media: Media, part: Part) -> io.BytesIO:
    """A part that is lost reads as damage. A backup, for one, holds none of them."""
    try:
        with media.open(part.key) as file:
            return io.BytesIO(file.read())
    except MissingMediaError:
        return io.BytesIO(bytes(part.size))
