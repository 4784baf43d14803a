"""Moving the ends of episodes. A phase shares each end with its neighbour."""

from dataclasses import dataclass
from math import inf

from memory_store.naming import words
from memory_store.statements import SLIVER, Statement, snapped
from memory_store.timeline import STAGES, Timeline
from perception.errors import InputError
from perception.spans import EPSILON, Span, Spans, clock

_NEAR = 1.0
"""People name a boundary by the whole second that a clock shows."""
_TOUCHING = 10 * EPSILON


@dataclass(frozen=True)
class _Boundary:
    """A change of phase, at one moment or somewhere in the unsure time from `first` to `last`."""

    first: float
    last: float
    before: str | None
    after: str | None
    earliest: float
    latest: float
    """The boundaries next to it, which it cannot pass."""


def move_boundary(timeline: Timeline, task: str, at: float, to: float) -> Statement:
    """It can go as far as the next boundary, which removes that episode. An unsure one is settled throughout."""
    if task not in STAGES:
        raise InputError(f"Only a {' or '.join(STAGES)} has boundaries to move. Resize any other episode.")
    lanes, found = timeline.lanes(task), _boundary(timeline, task, at)
    (to,) = snapped(timeline, lanes, to)
    if not found.earliest <= to <= found.latest:
        raise InputError(f"That boundary can move between {clock(found.earliest)} and {clock(found.latest)}.")
    earlier, later = Spans.of(found.first, to), Spans.of(to, found.last)
    if not earlier | later:
        raise InputError(f"The boundary is at {clock(to)} already.")
    moved = f"Start of {words(found.after)}" if found.after else f"End of {words(str(found.before))}"
    change = f"moved from {clock(found.first)} to {clock(to)}" if found.first == found.last else f"set to {clock(to)}"
    statement = Statement(timeline, f"{moved} {change}").restate(lanes, earlier | later)
    _hand_over(statement, task, earlier, found.after, found.before)
    _hand_over(statement, task, later, found.before, found.after)
    return statement


def resize(timeline: Timeline, task: str, label: str, episode: Span, to: Span) -> Statement:
    """Move either end of an episode, or both. A phase leaves the time that it gives up to its neighbour."""
    lane = timeline.lane(task, label)
    lanes = timeline.lanes(task) if task in STAGES else [lane]
    start, end = min(lane.present, key=lambda run: _distance(run, episode), default=(inf, inf))
    if _distance((start, end), episode) >= _NEAR:
        raise InputError(f"There is no episode of {label[:80]!r} from {clock(episode[0])} to {clock(episode[1])}.")
    first, last = checked_span(timeline, *snapped(timeline, lanes, *to))
    moves = [
        f"{side} of {words(label)} moved from {clock(old)} to {clock(new)}"
        for side, old, new in (("Start", start, first), ("End", end, last))
        if old != new
    ]
    if not moves:
        raise InputError(f"That episode runs from {clock(start)} to {clock(end)} already.")
    both = f"Moved {words(label)} from {clock(start)}\N{EN DASH}{clock(end)} to {clock(first)}\N{EN DASH}{clock(last)}"
    old, new = Spans.of(start, end), Spans.of(first, last)
    given_up: list[tuple[Spans, str | None]] = [(old - new, None)]
    if task in STAGES and first != start:
        boundary = _boundary(timeline, task, start)
        if first < boundary.earliest:
            raise InputError(f"It can start at {clock(boundary.earliest)} at the earliest.")
        given_up.append((Spans.of(boundary.first, first), boundary.before))
    if task in STAGES and last != end:
        boundary = _boundary(timeline, task, end)
        if last > boundary.latest:
            raise InputError(f"It can end at {clock(boundary.latest)} at the latest.")
        given_up.append((Spans.of(last, boundary.last), boundary.after))
    moved = (new - old) | Spans(run for spans, _ in given_up for run in spans)
    statement = Statement(timeline, both if moves[1:] else moves[0]).restate(lanes, moved)
    for spans, heir in given_up:
        _hand_over(statement, task, spans, label, None if heir == label else heir)
    return statement.present(task, label, new - old)


def checked_span(timeline: Timeline, start: float, end: float) -> Span:
    if max(start, end) > timeline.duration:
        raise InputError(f"The recording ends at {clock(timeline.duration)}.")
    if end <= start or end - start < min(SLIVER, timeline.duration) - EPSILON:
        raise InputError("The end must come after the start, by half a second or more.")
    return start, end


def _hand_over(statement: Statement, task: str, spans: Spans, loser: str | None, heir: str | None) -> None:
    if heir:
        statement.present(task, heir, spans)
    elif loser:
        statement.absent(task, loser, spans)


def _boundary(timeline: Timeline, task: str, at: float) -> _Boundary:
    lanes = timeline.lanes(task)
    episodes = [(lane.label, *run) for lane in lanes for run in lane.present]
    unsure = Spans(run for lane in lanes for run in lane.unsure) - Spans((start, end) for _, start, end in episodes)
    edges = {time for _, *run in episodes for time in run}
    sharp = ((time, time) for time in edges if not unsure.within(time - _TOUCHING, time + _TOUCHING))
    first, last = min(sorted([*unsure, *sharp]), key=lambda each: max(each[0] - at, at - each[1]), default=(inf, inf))
    before = next((label for label, _, end in episodes if abs(end - first) <= EPSILON), None)
    after = next((label for label, start, _ in episodes if abs(start - last) <= EPSILON), None)
    if not first - _NEAR < at < last + _NEAR or not (before or after):
        raise InputError(f"There is no {task} boundary at {clock(at)}.")
    rivals = (lane for lane in lanes if lane.label not in (before, after))
    if before and after and (third := next((lane for lane in rivals if lane.leaning.within(first, last)), None)):
        raise InputError(f"There may be {words(third.label)} at that boundary. Confirm or reject it first.")
    earliest = max((time for time in edges if time < first - EPSILON), default=0.0)
    latest = min((time for time in edges if time > last + EPSILON), default=timeline.duration)
    return _Boundary(first, last, before, after, earliest, latest)


def _distance(one: Span, other: Span) -> float:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]))
