"""The part of the recording that an operator looks at, from its `during`, `after`, `before` and `at`."""

from dataclasses import dataclass

from perception.spans import Spans, clock
from skills.errors import UnavailableError
from skills.lexicon import Term
from skills.types import INSTANT, Moment, Signal
from skills.view import CaseView


@dataclass(frozen=True)
class Scope:
    """As an operator's parameter, it adds the four arguments, and cuts the operator's signals down to them."""

    view: CaseView
    window: Signal
    blur: Spans | None = None
    """With `at`, the time in which that moment may lie."""

    @classmethod
    def of(
        cls,
        view: CaseView,
        during: Signal | None = None,
        after: Moment | None = None,
        before: Moment | None = None,
        at: Moment | None = None,
    ) -> "Scope":
        window = Signal.exactly(view.whole)
        if during:
            window &= during
        if after or before:
            window &= span(view, after, before)
        if at is None:
            return cls(view, window)
        _require_inside(view, at.value)
        low, value, high = (view.instant(time - INSTANT * at.is_end) for time in (at.low, at.value, at.high))
        blur = Spans.of(low.start, high.end)
        return cls(view, _blurred(window, value, blur), blur)

    @property
    def is_moment(self) -> bool:
        return self.blur is not None or self.view.is_still

    @property
    def needed(self) -> Spans:
        """The time whose evidence can bear on the result."""
        return self.blur or self.window.possible

    def cut(self, signal: Signal) -> Signal:
        if self.blur:
            signal = _blurred(signal, self.window.possible, self.blur)
        return signal.within(self.window)

    def signal(self, term: Term) -> Signal:
        return self.cut(self.view.signal(term, self.needed))


class Period(Scope):
    """A scope without `at`, for what has no meaning at a single moment."""


def span(view: CaseView, start: Moment | None, end: Moment | None) -> Signal:
    """The time between two moments, which are by default the ends of the recording."""
    start, end = start or Moment.exactly(0), end or Moment.exactly(view.whole.end)
    _require_inside(view, max(start.low, 0))
    _require_inside(view, min(end.high, 0))
    if start.low > end.high:
        raise UnavailableError(f"That span would begin at {clock(start.value)}, after its end at {clock(end.value)}.")
    present, possible = Spans.of(start.high, end.low) & view.whole, Spans.of(start.low, end.high) & view.whole
    # A guess lies between its bounds, and a sighting at one of them.
    unsure = Spans((m.low, m.high) for m in (start, end) if m.low < m.value < m.high) & possible - present
    return Signal(present, possible, unsure=unsure, leaning=unsure & Spans.of(start.value, end.value))


def _require_inside(view: CaseView, time: float) -> None:
    if not 0 <= time <= view.now + INSTANT:
        limit = "part of the recording up to now" if view.is_cut else "recording"
        named = clock(time) if time > 0 else "That time"
        raise UnavailableError(f"{named} is outside the {limit}, which runs from 00:00 to {clock(view.now)}.")


def _blurred(signal: Signal, instant: Spans, blur: Spans) -> Signal:
    """A signal at a moment that is only known to lie in `blur`."""
    present, possible = Spans() if blur - signal.present else instant, instant if blur & signal.possible else Spans()
    unsure = possible - present if blur & signal.unsure else Spans()
    return Signal(present, possible, signal.terms, unsure=unsure, leaning=unsure & signal.likely)
