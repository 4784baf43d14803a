"""The timeline skills: the state now, what led up to it, the key events and the order of phases."""

from dataclasses import replace
from itertools import groupby
from typing import Literal

from perception.evidence import DETECTION, EVENT, PHASE, SEGMENTATION, Interval
from perception.spans import clock
from skills.inventory import Inventory, never_seen, take_inventory
from skills.lexicon import STEP, Term
from skills.observation import MAX_CITATIONS, Observation, UnavailableError, UnclearError
from skills.phrasing import counted, length, listed, names, sentence, spoken, when
from skills.query import Query, Scope, among, resolve, scoped, select
from skills.selection import Selection, title
from skills.skill import Gives, Labels, skill
from skills.view import CaseView

_MAX_SEQUENCE = 200


@skill(Gives.DESCRIPTION)
def current_state(view: CaseView, scope: Scope) -> Observation:
    """Describe everything that is going on at a moment (now, by default) or in a window."""
    return _overview(scoped(view, scope if scope.model_dump(exclude_defaults=True) else Scope(at="now")))


@skill(Gives.DESCRIPTION)
def recent_context(view: CaseView) -> Observation:
    """Describe what has just happened: the minute that leads up to now."""
    return _overview(scoped(view, Scope(at="last minute")))


@skill(Gives.LABELS)
def global_events(view: CaseView) -> Observation:
    """Give every key event of the case, with how often and when it occurred."""
    inventory = take_inventory(scoped(view, Scope()), view.lexicon.kind(EVENT))
    found = inventory.found.items()
    lines = [f"{spoken(label)} in {counted(len(spans), 'episode')} ({when(spans)})" for label, spans in found]
    return inventory.observation(f"key events{inventory.where}: {'; '.join(lines) or 'none'}", list(inventory.found))


@skill(Gives.LABELS)
def phase_history(view: CaseView, what: Literal["phases", "steps"], query: Query) -> Observation:
    """List the `phases` or `steps` in order, with their start times; with `of`, those in which the labels occur."""
    query, kind = among(view, query, view.lexicon.kind(what.removesuffix("s")))
    if never := never_seen(view, query, kind):
        return never
    if query.without and not query.of:
        return _free_of(view, query, kind)
    inventory = take_inventory(select(view, query), kind)
    runs = [(spans.start, label) for label, spans in inventory.found.items()] if query.of else _runs(inventory)
    shown = listed([f"{spoken(label)} ({clock(start)})" for start, label in runs]) or "none"
    sequence = [label for _, label in runs[:_MAX_SEQUENCE]]
    return inventory.observation(f"{inventory.kind.name}s{inventory.where}, in order: {shown}", sequence)


@skill(Gives.LABEL)
def neighbour(view: CaseView, what: Literal["next", "previous"], of: Labels) -> Observation:
    """Name the phase, step or instrument that comes `next` after a label first occurs, or `previous` to it."""
    terms = [term for term in resolve(view, of, (PHASE, STEP)) if not term.is_kind]
    if len(terms) != 1:
        raise UnclearError(f"What should I look {'after' if what == 'next' else 'before'}?")
    inventory = take_inventory(scoped(view, Scope()), view.lexicon.kind(terms[0].task))
    runs = _runs(inventory)
    index = next((index for index, (_, label) in enumerate(runs) if label in terms[0].labels), None)
    if index is None:
        raise UnavailableError(f"The evidence never shows {title(terms[0])}{inventory.where}.")
    index, side = (index + 1, "after") if what == "next" else (index - 1, "before")
    if not 0 <= index < len(runs):
        text = f"no {inventory.kind.name} came {side} {title(terms[0])}{inventory.where}"
        return inventory.observation(text, [], cite=list(terms[0].labels))
    start, label = runs[index]
    text = f"the {inventory.kind.name} {side} {title(terms[0])} was {spoken(label)}, from {clock(start)}"
    return inventory.observation(text, label, cite=[*terms[0].labels, label])


@skill(Gives.DESCRIPTION)
def summary(view: CaseView) -> Observation:
    """Summarise the case: its length, and the time spent in each phase, with each instrument and on each event."""
    tasks = [task for task in (view.lexicon.kind(PHASE).task, DETECTION, EVENT) if task in view.lexicon.labels]
    return _overview(scoped(view, Scope()), tasks, f"The recording runs for {length(view.timeline.duration)}.")


def _free_of(view: CaseView, query: Query, kind: Term) -> Observation:
    """The phases in which a label never appears, rather than those with a moment's pause."""
    found = select(view, query)
    inventory = take_inventory(scoped(view, query), kind)
    free = [label for label, spans in inventory.found.items() if spans & found.present and not spans & found.absent]
    what = f"{inventory.kind.name}s entirely without {title(found.without or kind)}"
    text = f"{what}{inventory.where}: {names(free) or 'none'}"
    return replace(inventory, selection=found).observation(text, free, cite=free)


def _runs(inventory: Inventory) -> list[tuple[float, str]]:
    """Each change of label, in time order."""
    starts = sorted((start, label) for label, spans in inventory.found.items() for start, _ in spans)
    return [next(run) for _, run in groupby(starts, key=lambda item: item[1])]


def _overview(base: Selection, tasks: list[str] | None = None, lead: str = "") -> Observation:
    view = base.view
    tasks = tasks or sorted(view.lexicon.labels, key=lambda task: (task not in (PHASE, STEP), task == SEGMENTATION))
    view.require(map(view.lexicon.kind, tasks), base.scope)
    parts, missing = [], []
    for task in tasks:
        try:
            inventory = take_inventory(base, view.lexicon.kind(task))
        except UnavailableError as error:
            missing.append((task, error))
            continue
        found = inventory.found.items()
        shown = [spoken(label) if base.is_moment else f"{spoken(label)} ({length(at.duration)})" for label, at in found]
        text = f"{inventory.kind.name}{'s' * (len(shown) != 1)}: {listed(shown, limit=12) or 'none'}"
        parts.append(inventory.observation(text, list(inventory.found)))
    if not parts:
        raise missing[0][1] if missing else UnavailableError("This case has no evidence.")
    lines = [
        lead or f"{sentence(base.where.strip() or 'in the whole recording')[:-1]}:",
        *(part.text for part in parts),
    ]
    if missing:
        lines.append(
            f"There is no evidence there on {names(view.lexicon.kind(task).name + 's' for task, _ in missing)}."
        )
    share = MAX_CITATIONS // len(parts)
    return Observation(
        " ".join(lines),
        list(dict.fromkeys(label for part in parts if isinstance(part.value, list) for label in part.value)),
        citations=[citation for part in parts for citation in _one_each(part.citations)[:share]],
        caveats=list(dict.fromkeys(caveat for part in parts for caveat in part.caveats))[:4],
    )


def _one_each(citations: list[Interval]) -> list[Interval]:
    return sorted({citation.label: citation for citation in reversed(citations)}.values(), key=lambda c: c.start)
