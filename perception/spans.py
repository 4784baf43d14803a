"""Sets of time, as half-open spans of seconds."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

Span = tuple[float, float]

EPSILON = 1e-6
"""Timestamps closer than this are the same instant, so that rounding never splits an episode."""
_FAR_FEWER = 8
"""With this many times fewer runs, looking each up beats walking through both sets."""


class Spans:
    """An immutable set of time. Iterating gives its maximal runs in order."""

    __slots__ = ("_runs",)

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        runs: list[Span] = []
        for start, end in sorted(spans) if spans else ():
            if end - start <= EPSILON:
                continue
            if not runs or start - runs[-1][1] > EPSILON:
                runs.append((start, end))
            elif end > runs[-1][1]:
                runs[-1] = (runs[-1][0], end)
        self._runs = runs

    @classmethod
    def of(cls, start: float, end: float) -> "Spans":
        return cls._of_runs([(start, end)] if end - start > EPSILON else [])

    @classmethod
    def union(cls, sets: Iterable["Spans"]) -> "Spans":
        filled = [spans for spans in sets if spans._runs]
        if len(filled) > 1:
            return cls([run for spans in filled for run in spans._runs])
        return filled[0] if filled else NEVER

    @classmethod
    def from_edges(cls, edges: Sequence[float]) -> "Spans":
        """The reverse of `edges`."""
        return cls._of_runs(list(zip(edges[::2], edges[1::2], strict=True))) if edges else NEVER

    @classmethod
    def _of_runs(cls, runs: list[Span]) -> "Spans":
        """They are in order and apart already."""
        spans = cls.__new__(cls)
        spans._runs = runs
        return spans

    @property
    def edges(self) -> list[float]:
        """Each run's start and end in turn."""
        return [time for run in self._runs for time in run]

    @property
    def start(self) -> float:
        return self._runs[0][0]

    @property
    def end(self) -> float:
        return self._runs[-1][1]

    @property
    def duration(self) -> float:
        return sum([end - start for start, end in self._runs])

    def within(self, start: float, end: float) -> list[Span]:
        """The runs' parts that lie between two times."""
        first = bisect_right(self._runs, start + EPSILON, key=itemgetter(1))
        last = bisect_left(self._runs, end - EPSILON, key=itemgetter(0))
        return [(max(a, start), min(b, end)) for a, b in self._runs[first:last]]

    def touching(self, other: "Spans", margin: float) -> "Spans":
        """Its whole runs that come within a margin of the other."""
        runs, others, index, count, reach = [], other._runs, 0, len(other._runs), margin - EPSILON
        for run in self._runs:
            while index < count and others[index][1] <= run[0] - reach:
                index += 1
            if index < count and others[index][0] < run[1] + reach:
                runs.append(run)
        return Spans._of_runs(runs)

    def __and__(self, other: "Spans") -> "Spans":
        few, many = (self, other) if len(self._runs) <= len(other._runs) else (other, self)
        if not few._runs or few._holds(many):
            return many if few._runs else few
        if _FAR_FEWER * len(few._runs) < len(many._runs):
            return Spans([part for run in few._runs for part in many.within(*run)])
        runs, others, index, count = [], many._runs, 0, len(many._runs)
        for start, end in few._runs:
            while index < count:
                first, last = others[index]
                low, high = first if first > start else start, last if last < end else end
                if high - low > EPSILON:
                    runs.append((low, high))
                if last > end:
                    break
                index += 1
        return Spans._of_runs(runs)

    def __or__(self, other: "Spans") -> "Spans":
        if not self._runs or not other._runs:
            return self if self._runs else other
        return Spans(self._runs + other._runs)

    def __sub__(self, other: "Spans") -> "Spans":
        if not self._runs or not other._runs:
            return self
        if self._runs == other._runs or other._holds(self):
            return NEVER
        gaps, start = [], self.start
        for first, last in other._runs:
            if first - start > EPSILON:
                gaps.append((start, first))
            start = last
        if self.end - start > EPSILON:
            gaps.append((start, self.end))
        return self & Spans._of_runs(gaps)

    def _holds(self, other: "Spans") -> bool:
        """A quick look, which spares most operations their work: whether its first run covers all of the other."""
        return self._runs[0][0] <= other._runs[0][0] and other._runs[-1][1] <= self._runs[0][1]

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


NEVER = Spans()


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds + 0.01), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute:02}:{second:02}"
