"""Setting results side by side: two of them, a ranking, or a count."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from perception.evidence import DETECTION, TRIPLET
from perception.spans import Spans
from skills.caveats import require_coverage
from skills.inventory import take_inventory
from skills.lexicon import Term
from skills.measure import measured
from skills.observation import MAX_CITATIONS, Observation, UnavailableError, UnclearError
from skills.phrasing import clock, counted, length, listed, names, number, spoken
from skills.query import Scope, resolve, scoped
from skills.selection import Selection
from skills.skill import Gives, Labels, NumberText, skill
from skills.times import parse_time
from skills.view import CaseView

PLAIN_NUMBER = re.compile(r"(?<![\w:.])(?:(\d{1,9}(?:\.\d+)?) ?(%|per ?cent)?|(once|twice))(?![\w:])", re.IGNORECASE)

_DETAIL = re.compile(r" \(\d+:[^)]*\)|, the first of \d+ episodes")

Operand = Annotated[NumberText, Field(description="An earlier result such as '$1', or an amount such as '5 min'.")]


@skill(Gives.YES_NO, difference=Gives.DURATION)
def compare(
    view: CaseView, what: Literal["more", "less", "earlier", "later", "difference"], a: Operand, b: Operand
) -> Observation:
    """Tell whether `a` is `more`, `less`, `earlier` or `later` than `b`, or give the `difference` between two
    amounts or the gap between two moments.
    """
    first, second = _operand(view, a), _operand(view, b)
    units = {first.unit, second.unit} - {None}
    if len(units) > 1:
        raise UnclearError(f"I cannot compare {first.unit} with {second.unit}. Which two things do you mean?")
    unit = next(iter(units), "count")
    x, y = float(first.value), float(second.value)  # type: ignore[arg-type]
    gap = length(abs(x - y)) if unit == "seconds" else f"{number(abs(x - y))}{' points' * (unit == 'percent')}"
    words = ("earlier", "later") if first.moment is not None or second.moment is not None else ("less", "more")
    verdict = "they are equal" if x == y else f"the former is {gap} {words[x > y]}"
    both = Observation(
        _DETAIL.sub("", f"{first.text} {second.text} So {verdict}."),
        citations=first.citations[: MAX_CITATIONS // 2] + second.citations[: MAX_CITATIONS // 2],
        caveats=list(dict.fromkeys(first.caveats + second.caveats)),
    )
    if what == "difference":
        return replace(both, value=number(abs(x - y)), unit=unit)
    holds = x > y if what in ("more", "later") else x < y
    return replace(both, text=f"{'Yes' if holds else 'No'}. {both.text}", value=holds)


def _operand(view: CaseView, text: str) -> Observation:
    if result := view.result(text):
        if result.unit is None:
            raise UnavailableError(f"{result.text} So there is nothing to compare.")
        return result
    said = f"The given amount is {text}."
    if plain := PLAIN_NUMBER.fullmatch(text.strip()):
        value = float(plain[1]) if plain[1] else 1 + (plain[3].lower() == "twice")
        return Observation(said, value, "percent" if plain[2] else None)
    when = parse_time(text, 0, view.now)
    return Observation(said, when.end if when.point is None else when.point, "seconds")


Order = Literal["longest", "shortest", "earliest", "latest", "most_often"]
_KEYS: dict[Order, Callable[[Spans], float]] = {
    "longest": lambda spans: -spans.duration,
    "shortest": lambda spans: spans.duration,
    "earliest": lambda spans: spans.start,
    "latest": lambda spans: -spans.end,
    "most_often": lambda spans: -len(spans),
}
_WORDS: dict[Order, str] = {
    "longest": "with the most time",
    "shortest": "with the least time",
    "earliest": "that came first",
    "latest": "that came last",
    "most_often": "with the most episodes",
}


@skill(Gives.LABEL)
def rank(view: CaseView, what: Order, of: Labels, scope: Scope) -> Observation:
    """Name the label that is present `longest` or `shortest`, appears `earliest`, is seen `latest`, or has episodes
    `most_often`. `of` is a kind ('phase', 'instrument', 'step', 'event', 'action') or the labels to choose among.
    """
    terms = [term for phrase in of for term in resolve(view, [phrase])]
    named = [term for term in terms if not term.is_kind]
    base = scoped(view, scope)
    choices = tuple(label for term in named if term.task != TRIPLET for label in term.labels)
    if len(choices) > 1 and len({term.task for term in named}) == 1:
        kind = replace(view.lexicon.kind(named[0].task), labels=choices)
    elif len(terms) == len(named) + 1:
        kind, base = next(term for term in terms if term.is_kind), base.having(named)
    else:
        raise UnclearError("Among what should I choose: the phases, the instruments, or a few labels of one kind?")
    inventory = take_inventory(base, kind)
    require_coverage(inventory.selection, total=True)
    found = inventory.found
    if kind.labels == choices and what == "shortest":  # Of those asked about, one that never appears is the shortest.
        found = {label: found.get(label, Spans()) for label in kind.labels}
    if not found:
        return inventory.observation(f"no {kind.name} was seen{inventory.where}", [])
    ranked = sorted(found, key=lambda label: _KEYS[what](found[label]))
    shown = listed([f"{spoken(label)} ({_figure(what, found[label])})" for label in ranked[1:4]])
    text = f"the {kind.name} {_WORDS[what]}{inventory.where} was {spoken(ranked[0])}"
    text += f" ({_figure(what, found[ranked[0]])}){', then ' * bool(shown)}{shown}"
    return inventory.observation(text, ranked[0], cite=[label for label in ranked[:1] if found[label]])


def _figure(order: Order, spans: Spans) -> str:
    if order in ("earliest", "latest"):
        return f"from {clock(spans.start)}" if order == "earliest" else f"until {clock(spans.end)}"
    return counted(len(spans), "episode") if order == "most_often" else length(spans.duration)


@skill(Gives.COUNT)
def count(view: CaseView, what: Literal["count", "count_different"], of: Labels, scope: Scope) -> Observation:
    """`count_different` labels of a kind ('instrument', 'phase', 'action'), or `count` the things in one frame, where
    two graspers are two.
    """
    terms = resolve(view, of)
    kinds = [term for term in terms if term.is_kind]
    base = scoped(view, scope)
    if not terms:
        raise UnclearError("What should I count?")
    in_one_frame = (what == "count" or not kinds) and base.is_moment and [term.task for term in terms] == [DETECTION]
    if in_one_frame and (result := _count_boxes(base, terms[0])):
        return result
    if not kinds:
        return measured("episodes", base.having(terms))
    inventory = take_inventory(base.having([term for term in terms if term is not kinds[0]]), kinds[0])
    require_coverage(inventory.selection, total=True)
    total = len(inventory.found)
    text = f"there {'was' if total == 1 else 'were'} {counted(total, f'different {kinds[0].name}')}{inventory.where}"
    return inventory.observation(f"{text}{': ' * bool(total)}{names(inventory.found)}", total, "count")


def _count_boxes(base: Selection, term: Term) -> Observation | None:
    """None where the source has no boxes, and so knows only which kinds of instrument are there."""
    view = base.view
    inventory = take_inventory(base, replace(view.lexicon.kind(DETECTION), labels=term.labels))
    boxes = {
        label: len(view.store.shapes(view.timeline.lane(DETECTION, label), base.scope)) for label in inventory.found
    }
    if boxes and not any(boxes.values()):
        if term.is_kind:
            return None
        raise UnavailableError(f"The {spoken(term.name)} was in view{base.where}, but there are no boxes to count.")
    total = sum(max(found, 1) for found in boxes.values())
    shown = listed([f"{spoken(label)} ({max(found, 1)})" for label, found in boxes.items()])
    text = f"{counted(total, spoken(term.name))} in view{base.where}{f': {shown}' * (term.is_kind and total > 0)}"
    return inventory.observation(text, total, "count")
