"""The arguments that most skills share, and how they select a part of the timeline."""

import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import mode

from pydantic import BaseModel, Field

from perception.evidence import PHASE
from perception.spans import Spans, clock
from skills.actions import as_action
from skills.lexicon import STEP, Lexicon, Term
from skills.observation import UnavailableError, UnclearError
from skills.phrasing import names
from skills.selection import Selection, title
from skills.skill import Labels, LabelText, TimeText
from skills.times import find_times, parse_time
from skills.view import INSTANT, CaseView

EITHER = re.compile(r"(?:,? or|,) (?:the |an? )?", re.IGNORECASE)
CURRENT_PHASE = re.compile(r"\b(?:current|present) (phase|stage|step)\b", re.IGNORECASE)
_FROM_NOW = re.compile(r"\b(?:the past|previous|ago)\b|^past \w+ (?:sec|min|hour)", re.IGNORECASE)
"""Unlike "the last two minutes", these never count from the end of a phase."""


class Scope(BaseModel):
    """The part of the recording to look at. By default, all of it up to now."""

    during: LabelText | None = Field(None, description="Only while this label is present, or 'current phase'.")
    at: TimeText | None = Field(None, description="A moment or window: '12:30', 'last 2 minutes', '5:00 to 9:00'.")
    after: TimeText | None = Field(None, description="Only after this time, or after this label ends.")
    before: TimeText | None = Field(None, description="Only before this time, or before this label starts.")


class Query(Scope):
    of: Labels = Field(default_factory=list, description="Labels, or an action's parts, all present together.")
    without: LabelText | None = Field(None, description="Only while this label is absent.")


def select(view: CaseView, query: Query, prefer: Sequence[str] = ()) -> Selection:
    terms = resolve(view, query.of, prefer)
    phases = [term for term in terms if term.task == PHASE and not term.is_kind]
    if len(phases) == 1 and (len(terms) > 1 or query.without) and not query.during:  # It is the others' setting.
        terms.remove(phases[0])
        query = query.model_copy(update={"during": phases[0].name})
    without = resolve(view, [query.without])[0] if query.without else None
    if (
        without
        and without.is_kind
        and (own := [label for t in terms if not t.is_kind for label in t.labels if t.task == without.task])
    ):
        others = tuple(label for label in without.labels if label not in own)
        without = replace(without, name=f"other {without.name}", labels=others)
    found = scoped(view, query).having(terms, without)
    episode = query.at and view.result(query.at) is None and parse_time(query.at, 0, view.now).episode
    if not episode:
        return found
    chosen = Spans(list(found.present)[episode - 1 : episode])
    where = f"{found.where} for the {query.at}".replace("the the", "the")
    return replace(found, present=chosen, absent=found.absent | (found.present - chosen), where=where, is_episode=True)


def resolve(view: CaseView, said: Sequence[str], prefer: Sequence[str] = ()) -> list[Term]:
    """The terms for these phrases. If several are missing from the evidence, the error names them all."""
    said = [label for phrase in said for label in _dereferenced(view, phrase)]
    if not prefer and (action := as_action(view.lexicon, said)):
        return [action]
    options = [EITHER.split(phrase) for phrase in said]
    if missing := [part for parts in options for part in parts if not view.lexicon.match(part, prefer).is_known]:
        raise UnavailableError(view.lexicon.lacking(missing))
    return list(dict.fromkeys(_either(view.lexicon, parts, prefer) for parts in options))


def among(view: CaseView, query: Query, kind: Term) -> tuple[Query, Term]:
    """In "which instrument: hook or scissors?", the alternatives narrow the kind, and are no condition."""
    for phrase in filter(EITHER.search, query.of):
        (term,) = resolve(view, [phrase], [kind.task])
        if term.task == kind.task:
            rest = [other for other in query.of if other != phrase]
            return query.model_copy(update={"of": rest}), replace(kind, labels=term.labels, name=f"listed {kind.name}")
    return query, kind


def _either(lexicon: Lexicon, parts: Sequence[str], prefer: Sequence[str]) -> Term:
    terms = [lexicon.term(part, prefer) for part in parts]
    if len(terms) == 1:
        return terms[0]
    # Among events, "suction" is the event and not the instrument.
    terms = [lexicon.term(part, [mode(term.task for term in terms)]) for part in parts]
    if len({term.task for term in terms}) > 1:
        raise UnclearError(f"Which should I look at: {names((term.name for term in terms), 'or')}?")
    labels = tuple(label for term in terms for label in term.labels)
    return Term(" or ".join(term.name for term in terms), terms[0].task, labels)


def scoped(view: CaseView, scope: Scope, *, moment: bool = False) -> Selection:
    """Select a stretch of time, with no label yet. With `moment`, "after 20 minutes" means "at 20:00"."""
    window, where = Spans.of(0, view.horizon), ""
    if scope.after:
        time = _bound(view, scope.after, ending=True)
        window, where = window & Spans.of(time, view.horizon), f" after {clock(time)}"
    if scope.before:
        time = _bound(view, scope.before, ending=False)
        window, where = window & Spans.of(0, time), f"{where} before {clock(time)}"
    found = Selection(view, window, window, Spans(), where)
    if scope.during:
        found = found.having([term := _period(view, scope.during)])
        found = Selection(view, window - found.absent, found.present, Spans(), f" during {title(term)}{where}", [term])
    if scope.at:
        window, where = _window(view, scope.at, found.present or found.scope, moment)
        return replace(found, scope=found.scope & window, present=found.present & window, where=found.where + where)
    if view.now < view.timeline.duration and not scope.before:
        return replace(found, where=f"{found.where} up to {clock(view.now)}")
    return found


def _period(view: CaseView, phrase: str) -> Term:
    (phrase,) = _dereferenced(view, phrase)[:1]
    match = view.lexicon.match(phrase, (PHASE, STEP))
    action = None if match.is_known else as_action(view.lexicon, [phrase])
    return action or resolve(view, [phrase], (PHASE, STEP))[0]


def _dereferenced(view: CaseView, phrase: str) -> list[str]:
    """The labels that an earlier result, or "the current phase", stands for."""
    if found := CURRENT_PHASE.search(phrase):
        kind, now = view.lexicon.term(found[1]), view.instant(view.now)
        view.require([kind], now)
        if current := [lane.label for lane in view.lanes(kind) if lane.present & now]:
            return [f"{current[0]} {kind.task}"]
        raise UnavailableError(f"The {kind.name} at {clock(view.now)} is not known.")
    if (result := view.result(phrase)) is None:
        return [phrase]
    if not result.value or not isinstance(result.value, str | list):
        raise UnclearError(f"{result.text} That names no label to go on from.")
    return [result.value] if isinstance(result.value, str) else result.value


def _bound(view: CaseView, text: str, *, ending: bool) -> float:
    if (result := view.result(text)) and result.moment is not None:
        return float(result.value)  # type: ignore[arg-type]
    if result and result.value is False:
        raise UnavailableError(f"{result.text} So there is no such moment to count from.")
    if result is None and (any(find_times(text)) or text[:1].isdigit()):
        when = parse_time(text, 0, view.now)
        return when.point if when.point is not None else when.end if ending else when.start
    found = scoped(view, Scope()).having([term := _period(view, text)])
    if not found.present:
        raise UnavailableError(f"The evidence never shows {title(term)}, so there is no such moment to count from.")
    return found.present.end if ending else found.present.start


def _window(view: CaseView, text: str, extent: Spans, moment: bool) -> tuple[Spans, str]:
    if result := view.result(text):
        if result.moment is None:
            raise UnavailableError(f"{result.text} So there is no such moment to look at.")
        return view.instant(result.moment), f" at {clock(result.moment)}"
    first, last = (extent.start, min(extent.end, view.now)) if extent and not _FROM_NOW.search(text) else (0, view.now)
    when = parse_time(text, first, last)
    if when.episode:
        return Spans.of(0, view.horizon), ""
    if moment and when.point is not None:
        when = replace(when, start=when.point, end=when.point)
    if when.start > view.now or when.end < 0:
        limit = "recording" if view.now == view.timeline.duration else "part of the recording up to now"
        raise UnavailableError(
            f"\u201c{text}\u201d is outside the {limit}, which runs from 00:00 to {clock(view.now)}."
        )
    if when.start == when.end:
        at_edge = when.start == last < view.now  # The end of a phase is its last moment, not the next one's first.
        return view.instant(when.start - INSTANT * at_edge), "" if view.is_still else f" at {clock(when.start)}"
    start, end = max(when.start, 0), min(when.end, view.now)
    return Spans.of(start, end), f" between {clock(start)} and {clock(end)}"
