"""Signals from other signals and from times."""

from collections import Counter
from itertools import pairwise
from operator import sub

from perception.spans import Spans
from skills.lexicon import Term
from skills.operators.bounds import combined, final, initial, until_now
from skills.registry import Since, Until, operator
from skills.scope import span
from skills.types import Duration, Labels, Moment, Percent, Signal
from skills.view import CaseView


@operator("the recording", example="duration(video)", is_bare=True)
def video(view: CaseView) -> Signal:
    """The whole recording, up to now."""
    return Signal.exactly(view.whole)


@operator("the current moment", example="phase_at(now)", is_bare=True)
def now(view: CaseView) -> Moment:
    """The question's `at`, or else the end of the recording. For a picture, the picture."""
    return Moment.exactly(view.now)


@operator("{a} together with {b}", name="&", example="duration(grasper & hook)", is_pointwise=True)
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


@operator("the first {length} of {of.clause.whole}", example='duration(hook, during=first("10 min"))')
def first(view: CaseView, length: Duration, *, of: Signal | None = None) -> Signal:
    """The opening stretch of the recording, or `of` a signal. The length may be a percentage."""
    of = of or video(view)
    start = initial(of)
    return of & Signal(Spans.of(0, start.low + length.low), Spans.of(0, start.high + length.high))


@operator("the last {length} of {of.clause.whole}", example='which(instruments, during=last("2 min", of=preparation))')
def last(view: CaseView, length: Duration, *, of: Signal | None = None) -> Signal:
    """The closing stretch of the recording, or `of` a signal. The length may be a percentage."""
    of = of or video(view)
    end, limit = until_now(view, final(of)), view.whole.end
    return of & Signal(Spans.of(end.high - length.low, limit), Spans.of(end.low - length.high, limit))


@operator("the first {length} of {of.clause.whole}", name="first", example='seen(hook, during=first("50%"))')
def first_share(view: CaseView, length: Percent, *, of: Signal | None = None) -> Signal:
    return first(view, _share(view, length, of or video(view)), of=of)


@operator("the last {length} of {of.clause.whole}", name="last", example='seen(hook, during=last("25%"))')
def last_share(view: CaseView, length: Percent, *, of: Signal | None = None) -> Signal:
    return last(view, _share(view, length, of or video(view)), of=of)


@operator("{n} or more different {labels.plural}", example="duration(at_least(3, instruments))", is_pointwise=True)
def at_least(view: CaseView, needed: Spans, n: int, labels: Labels) -> Signal:
    """Wherever `n` or more different labels are present together."""
    view.require(labels.candidates, needed)
    signals = [view.any_of(_single(labels, term), needed) for term in labels.candidates]
    present = _covered([signal.present for signal in signals], n, view.whole)
    return Signal.made_from(signals, present, _covered([signal.possible for signal in signals], n, view.whole))


def _single(labels: Labels, term: Term) -> Labels:
    return Labels((term,)) if term in labels.terms else Labels((), maybe=(term,))


def _share(view: CaseView, share: Percent, of: Signal) -> Duration:
    """Of the time from its start to its end."""
    start, end = initial(of), until_now(view, final(of))
    return combined(Duration, lambda whole, part: whole * part / 100, combined(Duration, sub, end, start), share)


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
