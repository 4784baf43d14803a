"""Numbers and times from signals."""

from perception.spans import clock
from skills.errors import UnavailableError, UnknownError
from skills.operators.arithmetic import divided
from skills.operators.bounds import final, initial, number_of_episodes, require_time, total
from skills.registry import operator
from skills.scope import Period
from skills.types import INSTANT, Count, Duration, Moment, Percent, Signal
from skills.view import CaseView

_NEVER = "{what.was} never {what.state}{scope}"


@operator(
    "the time of {what}{scope}",
    says="{what.was} {what.state} for {value}{scope}{when}",
    says_of_period="{what} {what.took} {value}{scope}{when}",
    denies=_NEVER,
    example="duration(hook, during=gallbladder_dissection)",
)
def duration(view: CaseView, what: Signal, scope: Period) -> Duration:
    """The total time for which it is true."""
    require_time(view)
    return total(what)


@operator(
    "the start of {what}{scope}",
    says="{what.was} first {what.state} at {value}{scope}",
    says_of_period="{what} started at {value}{scope}",
    denies=_NEVER,
    example="start(clipper)",
)
def start(what: Signal, scope: Period) -> Moment:
    """When it is first true."""
    return initial(what)


@operator(
    "the end of {what}{scope}",
    says="{what.was} last {what.state} until {value}{scope}",
    says_of_period="{what} ended at {value}{scope}",
    denies=_NEVER,
    example="end(preparation)",
)
def end(view: CaseView, what: Signal, scope: Period) -> Moment:
    """When it is last true: its last second, plus one."""
    found = final(what)
    if what.terms and view.is_cut and found.high >= view.now + INSTANT / 2:
        raise UnavailableError(f"The end is not yet known, as it may still be going on at {clock(view.now)}.")
    if view.served == "partial" and not found.is_tight:
        raise UnavailableError("The end is not yet known, as analysis is still running.")
    return found


@operator(
    "the number of episodes of {what}{scope}",
    says="{what.was} {what.state} in {value.episodes}{scope}{when}",
    example="episodes(clipper)",
)
def episodes(view: CaseView, what: Signal, scope: Period) -> Count:
    """How many separate times it appears."""
    return number_of_episodes(view, what)


@operator("the mean length of an episode of {what}{scope}", denies=_NEVER, example="mean_episode(hook)")
def mean_episode(view: CaseView, what: Signal, scope: Period) -> Duration:
    """The average length of its appearances."""
    require_time(view)
    return divided(total(what), number_of_episodes(view, what)) if what.possible else total(what)


@operator(
    "the share of {of}{scope} with {what}",
    says="{what.was} {what.state} for {value} of {of.time}{scope}",
    denies="{of.was} never {of.state}{scope}",
    example="percent(hook, of=calot_triangle_dissection)",
)
def percent(view: CaseView, what: Signal, scope: Period, *, of: Signal | None = None) -> Percent:
    """The share of the recording's time, or `of` another signal's time, in which it is true."""
    require_time(view)
    of = scope.window if of is None else of
    initial(of)
    part, rest = what.within(of), of - what
    if not part.present and not rest.present:
        raise UnknownError
    low = _share(part.present.duration, (rest.possible - part.present).duration)
    high = _share((part.possible - rest.present).duration, rest.present.duration)
    return Percent(100 * part.present.duration / of.present.duration, low, high, shown=(part,))


def _share(part: float, rest: float) -> float:
    return 100 * part / (part + rest)
