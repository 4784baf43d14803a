"""Nameless views of a file's bytes."""

import io
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import accumulate
from typing import IO, Any

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
"""Opens a seekable binary file, anew for each call."""

Extent = tuple[int, int]
"""An offset and a length."""


class _View(io.RawIOBase):
    name = ""

    def __init__(self, file: IO[bytes], extents: Sequence[Extent]) -> None:
        self._file, self._extents = file, extents
        self._starts = list(accumulate((length for _, length in extents), initial=0))
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._starts[-1])[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._starts[-1]:
            return 0
        index = bisect_right(self._starts, self._position) - 1
        self._file.seek(self._extents[index][0] + self._position - self._starts[index])
        data = self._file.read(min(len(buffer), self._starts[index + 1] - self._position))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def view(opener: Opener, extents: Sequence[Extent]) -> Opener:
    """These ranges of a file, joined. The result has no name, so a decoder can only go by its content."""

    @contextmanager
    def open_view() -> Iterator[IO[bytes]]:
        with opener() as file, io.BufferedReader(_View(file, extents)) as reader:
            yield reader

    return open_view
