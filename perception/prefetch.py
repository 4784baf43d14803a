"""Overlaps making the next item, such as decoding a batch of frames, with using this one."""

from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def ahead(items: Iterable[T]) -> Generator[T, None, None]:
    """The same items and errors, in the same order. It is never more than one ahead, so memory stays bounded."""
    source = iter(items)
    try:
        with ThreadPoolExecutor(1, "prefetch") as pool:
            coming = pool.submit(lambda: list(islice(source, 1)))
            while made := coming.result():
                coming = pool.submit(lambda: list(islice(source, 1)))
                yield made[0]
    finally:
        if isinstance(source, Generator):
            source.close()
