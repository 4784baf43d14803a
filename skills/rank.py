"""Choosing among labels by time, order or size."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from math import dist
from statistics import fmean
from typing import Literal

from perception.evidence import SEGMENTATION, TRIPLET
from perception.spans import Spans, clock
from skills.caveats import require_coverage
from skills.inventory import Inventory, take_inventory
from skills.lexicon import Term
from skills.observation import Observation, UnavailableError, UnclearError
from skills.perceive import anatomy_kind
from skills.phrasing import counted, length, listed, names, spoken
from skills.query import Scope, resolve, scoped
from skills.skill import Gives, Labels, PlaceText, skill
from skills.spatial import centres
from skills.view import CaseView

Order = Literal[
    "longest", "shortest", "earliest", "latest", "most_often", "largest", "smallest",
    "leftmost", "rightmost", "topmost", "bottommost", "centremost",
]  # fmt: skip

_PLACES = {"runner": 2, "next": 2, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4, "fifth": 5}
_ORDINAL = "(?:second|2nd|third|3rd|fourth|4th|fifth)"
PLACE = re.compile(
    rf"\b(?:runner[ -]up|(?:{'|'.join(_PLACES)})[ -](?:\w+est|most|least|(?:to[ -])?last))\b"
    rf"|\bpenultimate\b|(?<=\bthe ){_ORDINAL}(?= (?:phase|stage|step|instrument|tool))"
    rf"|(?:(?<=\bcame )|(?<=\bcomes )){_ORDINAL}\b"
)


@dataclass(frozen=True)
class _Ranking:
    words: str
    figure: Callable[[Inventory, str], float]
    shown: Callable[[float], str]
    descending: bool = False


def _spans(inventory: Inventory, label: str) -> Spans:
    return inventory.found.get(label, Spans())


def _area(inventory: Inventory, label: str) -> float:
    found = inventory.selection
    lane = found.view.timeline.lane(SEGMENTATION, label)
    return found.view.store.area_seconds(lane, _spans(inventory, label)) / (found.scope - found.unknown).duration


def _offset(measure: Callable[[float, float], float], inventory: Inventory, label: str) -> float:
    term = Term(label, inventory.kind.task, (label,))
    return fmean(starmap(measure, centres(replace(inventory.selection, present=_spans(inventory, label)), term)))


_SIDE = _Ranking("furthest to the left", partial(_offset, lambda x, _: x), "{:.0%} of the way across".format)
_HEIGHT = _Ranking("highest in the picture", partial(_offset, lambda _, y: y), "{:.0%} of the way down".format)
_CENTRE = _Ranking("nearest the centre", partial(_offset, lambda *at: dist(at, (0.5, 0.5))), "{:.0%} away".format)
_TIME = _Ranking("with the least time", lambda *at: _spans(*at).duration, length)
_SIZE = _Ranking("with the least area", _area, "{:.1%}".format)
_RANKINGS: dict[Order, _Ranking] = {
    "shortest": _TIME,
    "longest": replace(_TIME, words="with the most time", descending=True),
    "smallest": _SIZE,
    "largest": replace(_SIZE, words="with the most area", descending=True),
    "leftmost": _SIDE,
    "rightmost": replace(_SIDE, words="furthest to the right", descending=True),
    "topmost": _HEIGHT,
    "bottommost": replace(_HEIGHT, words="lowest in the picture", descending=True),
    "centremost": _CENTRE,
    "earliest": _Ranking("that came first", lambda *at: _spans(*at).start, lambda time: f"from {clock(time)}"),
    "latest": _Ranking("that came last", lambda *at: _spans(*at).end, lambda time: f"until {clock(time)}", True),
    "most_often": _Ranking(
        "with the most episodes", lambda *at: len(_spans(*at)), lambda n: counted(int(n), "episode"), True
    ),
}
_BY_SIZE: dict[Order, Order] = {"longest": "largest", "shortest": "smallest"}
_BY_TIME = {size: time for time, size in _BY_SIZE.items()}


@skill(Gives.LABEL)
def rank(view: CaseView, what: Order, of: Labels, scope: Scope, place: PlaceText | None = None) -> Observation:
    """Name the label that is present `longest` or `shortest`, appears `earliest`, is seen `latest`, has episodes
    `most_often`, has the `largest` or `smallest` mask, or is `leftmost`, `rightmost`, `topmost`, `bottommost` or
    `centremost`. `of` is a kind ('phase', 'instrument', 'structure', 'action') or the labels to choose among. A
    `place` such as 'second' looks further down the order.
    """
    base = scoped(view, scope)
    prefer = [SEGMENTATION] if what in _BY_TIME or (what in _BY_SIZE and base.is_moment) else []
    terms = [term for phrase in of for term in resolve(view, [phrase], prefer)]
    named = [term for term in terms if not term.is_kind]
    choices = tuple(label for term in named if term.task != TRIPLET for label in term.labels)
    if len(choices) > 1 and len({term.task for term in named}) == 1:
        kind = replace(view.lexicon.kind(named[0].task), labels=choices)
    elif len(terms) == len(named) + 1:
        kind, base = next(term for term in terms if term.is_kind), base.having(named)
        kind = anatomy_kind(view) if kind.task == SEGMENTATION else kind
    else:
        raise UnclearError("Among what should I choose: the phases, the instruments, or a few labels of one kind?")
    # In one frame only size can differ, and a phase has no size but its length.
    if kind.task == SEGMENTATION:
        what = _BY_SIZE.get(what, what) if base.is_moment else what
    elif what in _BY_TIME and base.is_moment:
        raise UnavailableError(f"The evidence has no masks to measure the {kind.name}s by.")
    else:
        what = _BY_TIME.get(what, what)
    inventory = take_inventory(base, kind)
    require_coverage(inventory.selection, total=True)
    if not inventory.found:
        return inventory.observation(f"no {kind.name} was seen{inventory.where}", [])
    # Of the labels asked about, one that never appears has the least.
    labels = choices if kind.labels == choices and what in ("shortest", "smallest") else tuple(inventory.found)
    return _ranked(inventory, _RANKINGS[what], labels, _place(place))


def _place(text: str | None) -> int:
    word = re.split("[ -]", (text or "1").lower().strip())[0]
    if place := int(word) if word.isdecimal() else {"first": 1, "penultimate": 2, **_PLACES}.get(word):
        return place
    raise UnclearError(f"Which place is \u201c{text}\u201d? Try \u201csecond\u201d.")


def _ranked(inventory: Inventory, ranking: _Ranking, labels: tuple[str, ...], place: int) -> Observation:
    figures = {label: round(ranking.figure(inventory, label), 6) for label in labels}
    ranked = sorted(figures, key=figures.__getitem__, reverse=ranking.descending)
    if place > len(ranked):
        raise UnavailableError(f"The evidence shows only {counted(len(ranked), inventory.kind.name)}{inventory.where}.")
    best = [label for label in ranked if figures[label] == figures[ranked[place - 1]]]
    ahead = ranked[: ranked.index(best[0])]
    rest = ranked[len(ahead) + len(best) :][:3]
    others = listed([f"{spoken(label)} ({ranking.shown(figures[label])})" for label in rest])
    text = f"after {names(ahead)}, " if ahead else ""
    text += f"the {inventory.kind.name} {ranking.words}{inventory.where} was {'a tie of ' * (len(best) > 1)}"
    text += f"{names(best)} ({ranking.shown(figures[best[0]])}){', then ' * bool(others)}{others}"
    cited = [label for label in best if label in inventory.found]
    return inventory.observation(text, best if len(best) > 1 else best[0], cite=cited)
