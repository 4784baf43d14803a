"""The intervals that a result rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from perception.evidence import Interval
from perception.spans import Spans
from skills.types import INSTANT, Signal
from skills.view import CaseView

MAX_CITATIONS = 100
_FOR_EACH_SETTING = 2


def cite(view: CaseView, shown: Sequence[Signal], settings: Sequence[Signal]) -> tuple[list[Interval], int]:
    """The citations in time order, and how many more there are. Each signal gets its turn before any gets another."""
    each = [_intervals(view, signal) for signal in shown]
    each += [_intervals(view, signal)[:_FOR_EACH_SETTING] for signal in settings]
    found = list(dict.fromkeys(filter(None, (interval for row in zip_longest(*each) for interval in row))))
    return sorted(found[:MAX_CITATIONS], key=lambda interval: interval.start), max(len(found) - MAX_CITATIONS, 0)


def _intervals(view: CaseView, signal: Signal) -> list[Interval]:
    def of_each_lane() -> Iterator[Interval]:
        for lane in (lane for term in signal.terms for lane in view.lanes(term)):
            within = signal.present
            if 0 < within.duration < 2 * INSTANT:  # A moment cites the whole episode that it falls in.
                within = Spans(run for run in lane.present & view.whole if signal.present.within(*run))
            yield from lane.intervals(within)

    rounded = (replace(found, start=round(found.start, 2), end=round(found.end, 2)) for found in of_each_lane())
    return sorted(rounded, key=lambda interval: interval.start)
