"""Nameless views of a file's bytes."""

import io
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import accumulate
from typing import IO, Any

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
"""Opens a seekable binary file, anew for each call."""

Extent = tuple[int, int]
"""An offset and a length."""

ReadPiece = Callable[[int, int, int], bytes]
"""Takes a piece's index, an offset in it, and how many bytes to give."""


class _Joined(io.RawIOBase):
    name = ""

    def __init__(self, lengths: Iterable[int], read: ReadPiece) -> None:
        self._starts, self._read = list(accumulate(lengths, initial=0)), read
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
        count = min(len(buffer), self._starts[index + 1] - self._position)
        data = self._read(index, self._position - self._starts[index], count)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def joined(lengths: Iterable[int], read: ReadPiece) -> IO[bytes]:
    """Pieces of these lengths as one seekable file. It has no name, so a decoder can only go by its content."""
    return io.BufferedReader(_Joined(lengths, read))


def view(opener: Opener, extents: Sequence[Extent]) -> Opener:
    """These ranges of a file, joined."""

    @contextmanager
    def open_view() -> Iterator[IO[bytes]]:
        def read(index: int, offset: int, count: int) -> bytes:
            file.seek(extents[index][0] + offset)
            return file.read(count)

        with opener() as file, joined((length for _, length in extents), read) as reader:
            yield reader

    return open_view
