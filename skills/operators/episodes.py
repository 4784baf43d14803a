"""Single episodes of a signal, and the breaks between them. An episode is a maximal run."""

from dataclasses import replace

from perception.spans import Span, Spans
from skills.operators.bounds import episodes_in, room
from skills.registry import operator
from skills.scope import Period
from skills.types import Duration, Signal


@operator("the {n.ordinal} {what.episode}{scope}", example="duration(episode(hook, 1))")
def episode(what: Signal, n: int, scope: Period) -> Signal:
    """The `n`th separate appearance. -1 is the last."""
    order = 1 if n > 0 else -1
    present, possible, fewest, most = [], [], 0, 0
    for run in list(what.possible)[::order]:
        if fewest >= abs(n):
            break
        low, high = episodes_in(run, what)
        if most + high >= abs(n):
            possible.append(run)
        if low and fewest == most == abs(n) - 1:
            sure = what.present.within(*run)[::order][0]
            lead = Spans.of(run[0], sure[0]) if n > 0 else Spans.of(sure[1], run[1])
            present += [] if any(room(gap, what) for gap in lead) else [sure]
        fewest, most = fewest + low, most + high
    return _part(what, Spans(present), Spans(possible))


@operator("the longest {what.episode}{scope}", example="duration(longest_episode(hook))")
def longest_episode(what: Signal, scope: Period) -> Signal:
    """The longest unbroken stretch."""
    if not what.present:
        return what
    best = max(what.present, key=_length)
    # The earlier of two equal episodes counts.
    rivals = Spans(run for run in what.possible if (_length(run), -run[0]) >= (_length(best), -best[0]))
    start, end = next(run for run in rivals if run[0] <= best[0] < run[1])
    is_safe = len(rivals) == 1 and best[0] - start <= _length(best) >= end - best[1]
    return _chosen(what, best, rivals, is_safe, _length(best), max(map(_length, rivals)))


@operator("the shortest {what.episode}{scope}", example="duration(shortest_episode(hook))")
def shortest_episode(what: Signal, scope: Period) -> Signal:
    """The shortest unbroken stretch."""
    if not what.present:
        return Signal(Spans(), what.possible, what.terms)
    best = min(what.present, key=_length)
    inhabited = [run for run in what.possible if what.present.within(*run)]
    only_grow = not what.unseen and len(inhabited) == len(what.possible)
    is_safe = only_grow and best in inhabited
    rivals = Spans([best]) if is_safe else what.possible
    return _chosen(what, best, rivals, is_safe, _length(best) if only_grow else 0, min(map(_length, inhabited)))


@operator("the time between {what.episodes}{scope}", example="duration(longest_episode(gaps(hook)))")
def gaps(what: Signal, scope: Period) -> Signal:
    """The time after it goes away and before it comes back."""
    present, possible = (Spans.of(s.start, s.end) if s else Spans() for s in (what.present, what.possible))
    return Signal(present, possible, blind=what.blind & (possible - present)) - what


def _chosen(what: Signal, best: Span, rivals: Spans, is_safe: bool, low: float, high: float) -> Signal:
    """An episode that is `best` as far as the evidence shows, and lies somewhere in `rivals`."""
    found = Spans([best])
    length = Duration(_length(best), low, high, shown=(Signal(found, found, what.terms),))
    return replace(_part(what, found if is_safe else Spans(), rivals), length=length)


def _part(what: Signal, present: Spans, possible: Spans) -> Signal:
    """One episode, with its likely edges."""
    unsure = what.unsure & possible
    likely = Spans(run for run in what.likely if present.within(*run))
    return Signal(present, possible, what.terms, unsure=unsure, leaning=unsure & likely)


def _length(run: Span) -> float:
    return round(run[1] - run[0], 2)
