"""The measurements that operators share, each with the range that unknown time allows."""

from math import ceil

from perception.spans import Span, Spans
from skills.errors import NeverError, UnavailableError, UnknownError
from skills.types import INSTANT, Count, Duration, Moment, Signal
from skills.view import CaseView


def initial(signal: Signal) -> Moment:
    _require_a_sighting(signal)
    start = signal.present.start
    return Moment(start, signal.possible.start, start, shown=(only(signal, 0),))


def final(signal: Signal) -> Moment:
    _require_a_sighting(signal)
    end = signal.present.end
    return Moment(end, end, signal.possible.end, True, shown=(only(signal, -1),))


def total(signal: Signal) -> Duration:
    return Duration(signal.present.duration, signal.present.duration, signal.possible.duration, shown=(signal,))


def number_of_episodes(view: CaseView, signal: Signal) -> Count:
    blind = view.blind(signal.terms)
    ranges = [episodes_in(run, signal, blind) for run in signal.possible]
    low, high = sum(low for low, _ in ranges), sum(high for _, high in ranges)
    return Count(len(signal.present), low, high, shown=(signal,))


def episodes_in(run: Span, signal: Signal, blind: Spans) -> tuple[int, int]:
    """The fewest and the most episodes that a run of possible time holds."""
    sure = Spans(signal.present.within(*run))
    hidden = sum(room(gap, sure) for gap in Spans.of(*run) - sure - blind)
    return min(len(sure), 1), max(len(sure) + hidden, 1)


def room(gap: Span, sure: Spans) -> int:
    """How many further episodes fit into a gap, if an episode and a break each last a second."""
    start, end = gap
    touched = (start - INSTANT in sure) + (end + INSTANT / 2 in sure)
    return max(ceil(end - start - 2 * INSTANT) + 1 - touched, 0) // 2


def only(signal: Signal, index: int) -> Signal:
    run = Spans([list(signal.present)[index]])
    return Signal(run, run, signal.terms)


def require_time(view: CaseView) -> None:
    if view.is_still:
        raise UnavailableError("This is a single picture, in which nothing has a length of time.")


def _require_a_sighting(signal: Signal) -> None:
    if not signal.present:
        raise UnknownError if signal.possible else NeverError
