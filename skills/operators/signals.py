"""Signals from other signals and from times."""

from collections import Counter
from itertools import pairwise

from perception.spans import Spans
from skills.operators.bounds import final, initial
from skills.registry import Since, Until, operator
from skills.scope import span
from skills.types import Duration, Labels, Moment, Percent, Signal
from skills.view import CaseView


@operator("the recording", example="duration(video)", is_bare=True)
def video(view: CaseView) -> Signal:
    """The whole recording, up to now."""
    return Signal.exactly(view.whole)


@operator("now", example="phase_at(now)", is_bare=True)
def now(view: CaseView) -> Moment:
    """The question's `at`, or else the end of the recording. For a picture, the picture."""
    return Moment.exactly(view.now)


@operator("{a} {b.beside}", name="&", example="duration(grasper & hook)", is_pointwise=True)
def both(a: Signal, b: Signal) -> Signal:
    """Both at the same moment."""
    return a & b


@operator("{a} or {b}", name="|", example="duration(clipper | scissors)", is_pointwise=True)
def either(a: Signal, b: Signal) -> Signal:
    """At least one of them."""
    return Signal.any([a, b])


@operator("the absence of {a}", name="~", example="duration(~instruments)", is_pointwise=True)
def absent(view: CaseView, a: Signal) -> Signal:
    """Wherever it is absent."""
    return Signal.exactly(view.whole) - a


@operator("the time from {start} to {end}", example='seen(hook, during=between("5:00", "9:00"))')
def between(view: CaseView, start: Since, end: Until) -> Signal:
    """The time from one moment to another. Between two labels, from the end of one to the start of the other."""
    return span(view, start, end)


@operator("the first {length} of {of}", example='duration(hook, during=first("10 min"))')
def first(view: CaseView, length: Duration, *, of: Signal | None = None) -> Signal:
    """The opening stretch of the recording, or `of` a signal. The length may be a percentage."""
    of = of or video(view)
    start = initial(of)
    return of & span(view, start, _moved(start, length.value, length.low, length.high))


@operator("the last {length} of {of}", example='which(instruments, during=last("2 min", of=preparation))')
def last(view: CaseView, length: Duration, *, of: Signal | None = None) -> Signal:
    """The closing stretch of the recording, or `of` a signal. The length may be a percentage."""
    of = of or video(view)
    end = final(of)
    return of & span(view, _moved(end, -length.value, -length.high, -length.low), end)


@operator("the first {length} of {of}", name="first", example='seen(hook, during=first("50%"))')
def first_share(view: CaseView, length: Percent, *, of: Signal | None = None) -> Signal:
    return first(view, _share(length, of or video(view)), of=of)


@operator("the last {length} of {of}", name="last", example='seen(hook, during=last("25%"))')
def last_share(view: CaseView, length: Percent, *, of: Signal | None = None) -> Signal:
    return last(view, _share(length, of or video(view)), of=of)


@operator("{n} or more different {labels.noun}s", example="duration(at_least(3, instruments))", is_pointwise=True)
def at_least(view: CaseView, needed: Spans, n: int, labels: Labels) -> Signal:
    """Wherever `n` or more different labels are present together."""
    sure, doubtful = ([view.signal(term, needed) for term in terms] for terms in (labels.terms, labels.maybe))
    present = _covered([signal.present for signal in sure], n, view.whole)
    return Signal(present, _covered([signal.possible for signal in sure + doubtful], n, view.whole), labels.terms)


def _moved(moment: Moment, by: float, low: float, high: float) -> Moment:
    return Moment(moment.value + by, moment.low + low, moment.high + high)


def _share(share: Percent, of: Signal) -> Duration:
    start, end = initial(of), final(of)
    lengths = end.value - start.value, max(end.low - start.high, 0), end.high - start.low
    return Duration(*(a * b / 100 for a, b in zip(lengths, (share.value, share.low, share.high), strict=True)))


def _covered(layers: list[Spans], n: int, whole: Spans) -> Spans:
    """Where at least `n` of the layers overlap."""
    steps = Counter({whole.start: 0, whole.end: 0})
    for start, end in (run for layer in layers for run in layer):
        steps.update({round(start, 5): 1})
        steps.subtract({round(end, 5): 1})
    runs, depth, times = [], 0, sorted(steps)
    for time, following in pairwise(times):
        if (depth := depth + steps[time]) >= n:
            runs.append((time, following))
    return Spans(runs)
