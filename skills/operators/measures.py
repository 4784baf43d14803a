"""Numbers and times from signals."""

from dataclasses import replace

from perception.spans import Spans, clock
from skills.errors import UnavailableError, UnknownError
from skills.operators.arithmetic import divided
from skills.operators.bounds import (
    final,
    initial,
    number_of_episodes,
    require_a_sighting,
    require_time,
    seconds,
    total,
    until_now,
)
from skills.operators.picture import area, mean
from skills.registry import operator
from skills.scope import Period, Scope
from skills.types import INSTANT, Count, Duration, Moment, Names, Percent, Signal
from skills.view import CaseView

_NEVER = "{what.never}{scope}"


@operator(
    "{what.time}{scope}",
    says="{what.was} {what.state} for {value}{when}{scope}",
    says_of_period="{what} {what.took} {value}{when}{scope}",
    denies=_NEVER,
    example="duration(hook, during=gallbladder_dissection)",
)
def duration(view: CaseView, what: Signal, scope: Period) -> Duration:
    """The total time for which it is true."""
    require_time(view)
    return total(what)


@operator(
    "{what.start}{scope}",
    says="{what.was} first {what.state} at {value}{scope}",
    says_of_period="{what} started at {value}",
    denies=_NEVER,
    example="start(clipper)",
)
def start(what: Signal, scope: Period) -> Moment:
    """When it is first true."""
    return initial(what)


@operator(
    "{what.end}{scope}",
    says="{what.was} last {what.state} until {value}{scope}",
    says_of_period="{what} ended at {value}",
    denies=_NEVER,
    example="end(preparation)",
)
def end(view: CaseView, what: Signal, scope: Period) -> Moment:
    """When it is last true: its last second, plus one."""
    found = final(what)
    if what.terms and view.is_cut and found.high >= view.now + INSTANT / 2:
        raise UnavailableError(f"The end is not yet known, as it may still be going on at {clock(view.now)}.")
    may_go_on = found.low + INSTANT in what.possible
    if view.served == "partial" and (may_go_on or not found.is_tight):
        raise UnavailableError("The end is not yet known, as analysis is still running.")
    if found.low > view.now:  # A window that is cut off still has an end to count back from.
        return replace(until_now(view, found), says="{what} runs up to {value}{scope}, and has not yet ended")
    return found


@operator(
    "the number of {what.episodes}{scope}",
    says="{what.was} {what.state} in {value.episodes}{when}{scope}",
    says_of_period="the number of {what.episodes}{scope} was {value}{when}",
    denies=_NEVER,
    example="episodes(clipper)",
)
def episodes(what: Signal, scope: Period) -> Count:
    """How many separate times it appears."""
    return number_of_episodes(what)


@operator("the mean length of the {what.episodes}{scope}", denies=_NEVER, example="mean_episode(hook)")
def mean_episode(view: CaseView, what: Signal, scope: Period) -> Duration:
    """The average length of its appearances."""
    require_time(view)
    return divided(total(what), number_of_episodes(what)) if what.possible else total(what)


@operator(
    "the share of {of.whole}{scope} for which {what.clause}",
    says="{what.was} {what.state} for {value} of {of.whole}{scope}",
    example="percent(hook, of=calot_triangle_dissection)",
)
def percent(view: CaseView, what: Signal, scope: Period, *, of: Signal | None = None) -> Percent:
    """The share of the recording's time, or `of` another signal's time, in which it is true. With `at`, its `area`."""
    require_time(view)
    of = scope.window if of is None else of
    require_a_sighting(of)
    if not seconds(of.present):
        raise UnknownError if seconds(of.possible) else UnavailableError("That has only just begun, so has no length.")
    part, rest = what.within(of), of - what
    low, high = _share(part.present, rest.possible - part.present), _share(part.possible - rest.present, rest.present)
    return Percent(_share(part.likely, of.likely - part.likely), low, high, shown=(part,))


@operator("the share of the picture filled by {what}{scope}", name="percent", example="percent(liver, at=now)")
def percent_of_picture(view: CaseView, what: Names, *, at: Moment) -> Percent:
    return mean(area(what, Scope.of(view, at=at)))


def _share(part: Spans, rest: Spans) -> float:
    return 100 * seconds(part) / (seconds(part) + seconds(rest) or 1)
