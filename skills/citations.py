"""The intervals that a result rests on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from memory_store.lanes import Lane
from perception.evidence import PHASE, Interval
from perception.spans import Spans
from skills.scope import Scope
from skills.types import INSTANT, Signal
from skills.view import CaseView

MAX_CITATIONS = 100
_FOR_EACH_SETTING = 2
_LANDMARKS = 8
_CANDIDATES = 12


def cite(view: CaseView, shown: Sequence[Signal], settings: Sequence[Signal]) -> tuple[list[Interval], int]:
    """The citations in time order, and how many more there are. Each signal gets its turn before any gets another."""
    each = [_intervals(view, signal) for signal in shown]
    each += [_intervals(view, signal)[:_FOR_EACH_SETTING] for signal in settings]
    found = list(dict.fromkeys(filter(None, (interval for row in zip_longest(*each) for interval in row))))
    return sorted(found[:MAX_CITATIONS], key=lambda interval: interval.start), max(len(found) - MAX_CITATIONS, 0)


def candidates(view: CaseView, within: Spans) -> tuple[list[Interval], int]:
    """The unsure spans that are most worth a look, in time order, and how many more there are."""
    worth = {}
    for term, spans in view.unsure().items():
        for lane in view.lanes(term):
            for each in lane.intervals(_touching(lane.unsure & view.whole, spans & within), unsure=True):
                is_new = not lane.present & view.used[term]
                worth[each] = is_new, bool(lane.leaning.within(each.start, each.end)), each.end - each.start
    best = sorted(worth, key=worth.__getitem__, reverse=True)[:_CANDIDATES]
    return _in_order(best), len(worth) - len(best)


def landmarks(view: CaseView, shown: Sequence[Signal], scopes: Iterable[Scope]) -> list[Interval]:
    """Where to look when nothing is present to cite: the episodes around an absence, or the phases in a window."""
    around = [
        interval
        for signal in shown
        for lane in _lanes(view, signal)
        for interval in lane.intervals(_touching(lane.present & view.whole, signal.present, INSTANT))
    ]
    windows = [*(signal.present for signal in shown), *(scope.window.present for scope in scopes)]
    window = next((spans for spans in windows if spans and spans != view.whole), Spans())
    phases = (lane.intervals(_touching(lane.present & view.whole, window)) for lane in view.timeline.lanes(PHASE))
    found = around or [interval for intervals in phases for interval in intervals]
    return _in_order(found)[:_LANDMARKS]


def _intervals(view: CaseView, signal: Signal) -> list[Interval]:
    def of_each_lane() -> Iterator[Interval]:
        # A moment cites the whole episode that it falls in.
        is_moment = 0 < signal.present.duration < 2 * INSTANT
        for lane in _lanes(view, signal):
            within = _touching(lane.present & view.whole, signal.present) if is_moment else signal.present
            yield from lane.intervals(within)

    return _in_order(of_each_lane())


def _lanes(view: CaseView, signal: Signal) -> list[Lane]:
    return [lane for term in signal.terms for lane in view.lanes(term)]


def _touching(episodes: Spans, spans: Spans, margin: float = 0) -> Spans:
    return Spans((start, end) for start, end in episodes if spans.within(start - margin, end + margin))


def _in_order(intervals: Iterable[Interval]) -> list[Interval]:
    rounded = (replace(i, start=round(i.start, 2), end=round(i.end, 2)) for i in intervals)
    return sorted(dict.fromkeys(rounded), key=lambda interval: interval.start)
