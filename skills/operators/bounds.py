"""The measurements that operators share, each with the range that unknown time allows."""

from collections.abc import Callable
from itertools import product, starmap
from math import ceil, isfinite
from typing import TypeVar

from perception.spans import EPSILON, Span, Spans
from skills.errors import NeverError, UnavailableError, UnknownError
from skills.types import INSTANT, Count, Duration, Moment, Quantity, Signal
from skills.view import CaseView

Q = TypeVar("Q", bound=Quantity)


def combined(kind: type[Q], combine: Callable[[float, float], float], a: Quantity, b: Quantity) -> Q:
    corners = list(starmap(combine, product((a.low, a.high), (b.low, b.high))))
    if not all(map(isfinite, corners)):
        raise UnknownError
    if not all(abs(corner) < 1e12 for corner in corners):
        raise UnavailableError("That number is too large to mean anything here.")
    return kind(combine(a.value, b.value), min(corners), max(corners), shown=a.shown + b.shown)


def initial(signal: Signal) -> Moment:
    require_a_sighting(signal)
    return Moment(signal.likely.start, signal.possible.start, signal.present.start, shown=(only(signal, 0),))


def final(signal: Signal) -> Moment:
    require_a_sighting(signal)
    return Moment(signal.likely.end, signal.present.end, signal.possible.end, True, shown=(only(signal, -1),))


def until_now(view: CaseView, end: Moment) -> Moment:
    """What still goes on holds the frame at "now", but has lasted no longer than that."""
    return Moment.exactly(view.now, *end.shown) if end.low > view.now else end


def seconds(spans: Spans) -> float:
    """Rounded, so that the frame on show at "now" has no length."""
    return round(spans.duration, 2)


def total(signal: Signal) -> Duration:
    likely, low, high = map(seconds, (signal.likely, signal.present, signal.possible))
    return signal.length or Duration(likely, low, high, shown=(signal,))


def number_of_episodes(signal: Signal) -> Count:
    ranges = [episodes_in(run, signal) for run in signal.possible]
    low, high = sum(low for low, _ in ranges), sum(high for _, high in ranges)
    return Count(min(max(len(signal.likely), low), high), low, high, shown=(signal,))


def episodes_in(run: Span, signal: Signal) -> tuple[int, int]:
    """The fewest and the most episodes that a run of possible time holds."""
    sure = Spans(signal.present.within(*run))
    hidden = sum(room(gap, signal) for gap in Spans.of(*run) - sure)
    return min(len(sure), 1), max(len(sure) + hidden, 1)


def room(gap: Span, signal: Signal) -> int:
    """How many further episodes fit into unknown time, if an episode and a break each last a second."""
    start, end = gap
    if not Spans([gap]) - Spans(signal.blind.within(start, end)):
        return 0
    touched = (start - INSTANT / 2 in signal.present) + (end + INSTANT / 2 in signal.present)
    return max(ceil(end - start - EPSILON) + 1 - touched, 0) // 2


def only(signal: Signal, index: int) -> Signal:
    run = Spans([list(signal.present)[index]])
    return Signal(run, run, signal.terms)


def require_time(view: CaseView) -> None:
    if view.is_still:
        raise UnavailableError("This is a single picture, in which nothing has a length of time.")


def require_a_sighting(signal: Signal) -> None:
    if not signal.present:
        raise UnknownError if signal.possible else NeverError
