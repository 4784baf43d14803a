"""Single episodes of a signal, and the breaks between them. An episode is a maximal run."""

from perception.spans import EPSILON, Span, Spans
from skills.operators.bounds import episodes_in, room
from skills.registry import operator
from skills.scope import Period
from skills.types import Signal
from skills.view import CaseView


@operator("the {n.ordinal} episode of {what}{scope}", example="duration(episode(hook, 1))")
def episode(view: CaseView, what: Signal, n: int, scope: Period) -> Signal:
    """The `n`th separate appearance. -1 is the last."""
    blind, order = view.blind(what.terms), 1 if n > 0 else -1
    present, possible, fewest, most = [], [], 0, 0
    for run in list(what.possible)[::order]:
        if fewest >= abs(n):
            break
        low, high = episodes_in(run, what, blind)
        if most + high >= abs(n):
            possible.append(run)
        if low and fewest == most == abs(n) - 1:
            sure = what.present.within(*run)[::order][0]
            lead = Spans.of(run[0], sure[0]) if n > 0 else Spans.of(sure[1], run[1])
            present += [] if any(room(gap, Spans([sure])) for gap in lead - blind) else [sure]
        fewest, most = fewest + low, most + high
    return Signal(Spans(present), Spans(possible), what.terms)


@operator("the longest episode of {what}{scope}", example="duration(longest_episode(hook))")
def longest_episode(what: Signal, scope: Period) -> Signal:
    """The longest unbroken stretch."""
    if not what.present:
        return what
    best = max(what.present, key=_length)
    # The earlier of two equal episodes counts.
    rivals = Spans(run for run in what.possible if _length(run) > _length(best) - EPSILON * (run[0] <= best[0]))
    start, end = next(run for run in rivals if run[0] <= best[0] < run[1])
    is_safe = len(rivals) == 1 and best[0] - start <= _length(best) >= end - best[1]
    return Signal(Spans([best] if is_safe else []), rivals, what.terms)


@operator("the shortest episode of {what}{scope}", example="duration(shortest_episode(hook))")
def shortest_episode(what: Signal, scope: Period) -> Signal:
    """The shortest unbroken stretch."""
    if what.unknown or not what.present:
        return Signal(Spans(), what.possible, what.terms)
    best = Spans([min(what.present, key=_length)])
    return Signal(best, best, what.terms)


@operator("the breaks between episodes of {what}{scope}", example="duration(longest_episode(gaps(hook)))")
def gaps(what: Signal, scope: Period) -> Signal:
    """The time after it goes away and before it comes back."""
    present, possible = (Spans.of(s.start, s.end) if s else Spans() for s in (what.present, what.possible))
    return Signal(present, possible) - what


def _length(run: Span) -> float:
    return round(run[1] - run[0], 6)
