"""Measuring labels over time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from perception.evidence import PHASE
from perception.spans import Spans, clock
from skills.caveats import caveats, require_coverage
from skills.lexicon import STEP
from skills.observation import Observation, UnclearError
from skills.phrasing import counted, length, number, sentence, when
from skills.query import Query, select
from skills.selection import Selection, title
from skills.skill import Gives, skill
from skills.spatial import spatial
from skills.view import INSTANT, CaseView

Measure = Literal[
    "duration",
    "first",
    "last",
    "episodes",
    "share",
    "exists",
    "longest_stretch",
    "mean_stretch",
    "first_end",
    "last_start",
]
_FOUND_ONCE = ("exists", "first", "last", "first_end", "last_start")


@skill(
    Gives.DURATION,
    first=Gives.MOMENT,
    last=Gives.MOMENT,
    first_end=Gives.MOMENT,
    last_start=Gives.MOMENT,
    episodes=Gives.COUNT,
    share=Gives.PERCENT,
    exists=Gives.YES_NO,
)
def measure(view: CaseView, what: Measure, query: Query) -> Observation:
    """Measure when labels are present together: total `duration`, `first` start, `last` end, number of `episodes`,
    `share` of the time, whether it `exists` at all, its `longest_stretch` or `mean_stretch`, the end of its first
    episode (`first_end`) or the start of its last (`last_start`). With no label, the recording itself.
    """
    if not query.of and query.during and not query.without:
        query = query.model_copy(update={"of": [query.during], "during": None})
    if not query.of and not query.without and what in ("exists", "episodes"):
        raise UnclearError("What should I look for?")
    found = select(view, query)
    if what == "share" and found.is_moment:  # An instant has no share of time, so it is the picture's.
        return spatial.function(view, "area", query.of, query)
    return measured(what, found)


def measured(what: Measure, found: Selection) -> Observation:
    if not found.present or what not in _FOUND_ONCE:
        require_coverage(found, total=bool(found.present))
    result = _MEASURES[what](found) if found.present else _absent(what, found)
    citations = result.citations or found.cite()
    return replace(result, citations=citations, caveats=caveats(found, citations))


def _absent(what: Measure, found: Selection) -> Observation:
    text = f"{found.subject} {'not' if found.is_moment else 'never'} {found.state}"
    if what in _FOUND_ONCE:
        return Observation(f"No, {text}." if what == "exists" else sentence(text), False)
    return Observation(
        sentence(text), 0, "count" if what == "episodes" else "percent" if what == "share" else "seconds"
    )


def _is_period(found: Selection) -> bool:
    return len(found.terms) == 1 and found.terms[0].task in (PHASE, STEP) and not found.without


def _exists(found: Selection) -> Observation:
    times = "" if found.is_moment else f" ({when(found.present)})"
    return Observation(f"Yes, {found.subject} {found.state}{times}.", True)


def _duration(found: Selection) -> Observation:
    if found.is_moment:
        raise UnclearError("A moment has no duration. Do you mean the time before it, or after it?")
    seconds = found.present.duration
    if not found.all_terms and not found.where:
        return Observation(f"The recording runs for {length(seconds)}.", number(seconds), "seconds")
    if _is_period(found):
        text = f"{title(found.terms[0])} took {length(seconds)}{found.where}"
    else:
        text = f"{found.subject} {found.state} for {length(seconds)}"
    return Observation(sentence(f"{text} ({when(found.present)})"), number(seconds), "seconds")


def _first(found: Selection) -> Observation:
    start = found.present.start
    lead = (
        f"{title(found.terms[0])} started{found.where}"
        if _is_period(found)
        else f"{found.subject}{' first' * (not found.is_episode)} {found.state}"
    )
    more = f", the first of {len(found.present)} episodes" if len(found.present) > 1 else ""
    cited = found.cite(within=Spans(list(found.present)[:1]))
    return Observation(
        sentence(f"{lead} at {clock(start)}{more}"), number(start), "seconds", citations=cited, moment=start
    )


def _last(found: Selection) -> Observation:
    end, view = found.present.end, found.view
    cut_short = view.now <= end and view.now < view.timeline.duration
    if cut_short:
        text = f"{found.subject} still {found.state}, at {clock(end)}"
    elif _is_period(found):
        text = f"{title(found.terms[0])} ended{found.where} at {clock(end)}"
    else:
        text = f"{found.subject}{' last' * (not found.is_episode)} {found.state} until {clock(end)}"
    cited = found.cite(within=Spans(list(found.present)[-1:]))
    return Observation(sentence(text), number(end), "seconds", citations=cited, moment=end - INSTANT)


def _first_end(found: Selection) -> Observation:
    return _last(_only(found, 0, " for the first time"))


def _last_start(found: Selection) -> Observation:
    return _first(_only(found, -1, " for the last time"))


def _only(found: Selection, episode: int, words: str) -> Selection:
    return replace(found, present=Spans([list(found.present)[episode]]), where=found.where + words, is_episode=True)


def _episodes(found: Selection) -> Observation:
    count = len(found.present)
    text = f"{found.subject} {found.state} in {counted(count, 'episode')} ({when(found.present)})"
    return Observation(sentence(text), count, "count")


def _share(found: Selection) -> Observation:
    part, whole = found.present.duration, found.scope.duration
    percent = 100 * part / whole
    text = f"{found.subject} {found.state} for {percent:.1f}% of the time ({length(part)} of {length(whole)})"
    return Observation(sentence(text), number(percent), "percent")


def _longest_stretch(found: Selection) -> Observation:
    run = Spans([max(found.present, key=lambda run: run[1] - run[0])])
    text = f"{found.subject} {found.state} for at most {length(run.duration)} at a stretch ({when(run)})"
    return Observation(sentence(text), number(run.duration), "seconds", citations=found.cite(within=run))


def _mean_stretch(found: Selection) -> Observation:
    seconds, episodes = found.present.duration / len(found.present), counted(len(found.present), "episode")
    text = f"{found.subject} {found.state} for {length(seconds)} at a stretch, on average over {episodes}"
    return Observation(sentence(text), number(seconds), "seconds")


_MEASURES: dict[Measure, Callable[[Selection], Observation]] = {
    "duration": _duration,
    "first": _first,
    "last": _last,
    "episodes": _episodes,
    "share": _share,
    "exists": _exists,
    "longest_stretch": _longest_stretch,
    "mean_stretch": _mean_stretch,
    "first_end": _first_end,
    "last_start": _last_start,
}
