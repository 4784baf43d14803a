"""Sets of time, as half-open spans of seconds."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter

Span = tuple[float, float]

EPSILON = 1e-6
"""Timestamps closer than this are the same instant, so that rounding never splits an episode."""


class Spans:
    """An immutable set of time. Iterating gives its maximal runs in order."""

    __slots__ = ("_runs",)

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        runs: list[Span] = []
        for start, end in sorted(spans):
            if end - start <= EPSILON:
                continue
            if not runs or start - runs[-1][1] > EPSILON:
                runs.append((start, end))
            elif end > runs[-1][1]:
                runs[-1] = (runs[-1][0], end)
        self._runs = runs

    @classmethod
    def of(cls, start: float, end: float) -> "Spans":
        return cls([(start, end)])

    @property
    def start(self) -> float:
        return self._runs[0][0]

    @property
    def end(self) -> float:
        return self._runs[-1][1]

    @property
    def duration(self) -> float:
        return sum(end - start for start, end in self._runs)

    def within(self, start: float, end: float) -> list[Span]:
        """The runs' parts that lie between two times."""
        first = bisect_right(self._runs, start + EPSILON, key=itemgetter(1))
        last = bisect_left(self._runs, end - EPSILON, key=itemgetter(0))
        return [(max(a, start), min(b, end)) for a, b in self._runs[first:last]]

    def __and__(self, other: "Spans") -> "Spans":
        few, many = sorted((self, other), key=len)
        return Spans(part for run in few for part in many.within(*run))

    def __or__(self, other: "Spans") -> "Spans":
        return Spans(self._runs + other._runs)

    def __sub__(self, other: "Spans") -> "Spans":
        if not self or not other:
            return self
        starts = [self.start, *(end for _, end in other)]
        ends = [*(start for start, _ in other), self.end]
        return self & Spans(zip(starts, ends, strict=True))

    def __contains__(self, time: float) -> bool:
        index = bisect_right(self._runs, time + EPSILON, key=itemgetter(0))
        return index > 0 and time + EPSILON < self._runs[index - 1][1]

    def __iter__(self) -> Iterator[Span]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spans) and self._runs == other._runs

    def __repr__(self) -> str:
        return f"Spans({self._runs})"


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds + 0.01), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute:02}:{second:02}"
