"""Counting the kinds of thing in a span, or the things in a frame."""

from dataclasses import replace
from itertools import accumulate
from typing import Literal

from perception.evidence import DETECTION
from perception.spans import clock
from skills.caveats import require_coverage
from skills.inventory import Inventory, take_inventory
from skills.lexicon import Term
from skills.measure import measured
from skills.observation import Observation, UnavailableError, UnclearError
from skills.phrasing import counted, listed, names, spoken
from skills.query import Scope, resolve, scoped
from skills.selection import Selection
from skills.skill import Gives, Labels, skill
from skills.view import INSTANT, CaseView


@skill(Gives.COUNT)
def count(
    view: CaseView, what: Literal["count", "count_different", "count_at_once"], of: Labels, scope: Scope
) -> Observation:
    """`count_different` labels of a kind ('instrument', 'phase', 'action'), the most of them present together
    (`count_at_once`), or `count` the things in one frame, where two graspers are two.
    """
    terms = resolve(view, of)
    kinds = [term for term in terms if term.is_kind]
    base = scoped(view, scope)
    if not terms:
        raise UnclearError("What should I count?")
    in_one_frame = (what == "count" or not kinds) and base.is_moment and [term.task for term in terms] == [DETECTION]
    if in_one_frame and (result := _count_boxes(base, terms[0])):
        return result
    if not kinds and what == "count_at_once":
        raise UnavailableError("Two things of the same label can be counted only in one frame. Name a moment.")
    if not kinds:
        return measured("episodes", base.having(terms))
    inventory = take_inventory(base.having([term for term in terms if term is not kinds[0]]), kinds[0])
    require_coverage(inventory.selection, total=True)
    if what == "count_at_once" and inventory.found:
        return _most_at_once(inventory)
    total = len(inventory.found)
    text = f"there {'was' if total == 1 else 'were'} {counted(total, f'different {kinds[0].name}')}{inventory.where}"
    return inventory.observation(f"{text}{': ' * bool(total)}{names(inventory.found)}", total, "count")


def _most_at_once(inventory: Inventory) -> Observation:
    # At one time, an end sorts before a start.
    edges = sorted(
        edge for spans in inventory.found.values() for start, end in spans for edge in ((start, 1), (end, -1))
    )
    present = list(accumulate(step for _, step in edges))
    most = max(present)
    time = edges[present.index(most)][0]
    labels = [label for label, spans in inventory.found.items() if spans.within(time, time + INSTANT)]
    text = f"at most {counted(most, f'different {inventory.kind.name}')} at once{inventory.where}"
    return inventory.observation(f"{text}, first at {clock(time)}: {names(labels)}", most, "count", labels)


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
