"""Results in words."""

from collections.abc import Mapping
from math import ceil, isinf

from perception.evidence import DETECTION, PHASE, SEGMENTATION, TRIPLET
from perception.spans import clock
from skills.lexicon import CVS, Term
from skills.phrasing import counted, length, listed, number, quoted, spoken
from skills.types import Duration, Label, Moment, Names, Number, Percent, Place, Quantity


class Shown(str):
    """A template's `{value}`."""

    @property
    def episodes(self) -> str:
        return counted(int(self), "episode")


class Aside(str):
    """A template's `{when}`, which is in brackets unless it is empty. `{when:first at }` puts words before it."""

    def __format__(self, lead: str) -> str:
        return f" ({lead}{self!s})" if self else ""


def shown(value: Quantity | Names | Place, figure: float | None = None) -> Shown:
    """A value, or another figure in its unit."""
    if isinstance(value, Place):
        return Shown(spoken(value.value))
    if isinstance(value, Names):
        times = [f" ({clock(time)})" for time in value.starts] or [""] * len(value.terms)
        return Shown(listed([entry(term.name, value) + time for term, time in zip(value.terms, times, strict=True)]))
    figure = value.value if figure is None else figure
    if isinstance(value, Moment | Duration):
        return Shown("minus " * (figure < -0.5) + (clock if isinstance(value, Moment) else length)(abs(figure)))
    return Shown(f"{round(figure, 1):g}%" if isinstance(value, Percent) else str(number(figure)))


def extent(value: Quantity) -> str:
    """A value, as a range if its bounds differ."""
    low = shown(value, value.low)
    if isinf(value.high):
        return f"{low} or more"
    return low if low == (high := shown(value, value.high)) else f"{low} to {high}"


def with_margin(value: Quantity) -> str | None:
    """A best guess and how far off it may be. None for a count, and where the evidence only sets a limit."""
    margin = value.margin
    if isinstance(value, Number) or not value.low < value.value < value.high or isinf(margin):
        return None
    rounded = f"{ceil(10 * margin) / 10:g} points" if isinstance(value, Percent) else length(ceil(margin))
    return f"{shown(value)}, give or take {rounded}"


def with_figures(figures: Mapping[str, Quantity], among: Names) -> str:
    return listed([f"{entry(name, among)} ({extent(figure)})" for name, figure in figures.items()])


def entry(name: str, among: Names) -> str:
    """A label in a result. Things have their article where they are named, rather than listed."""
    if "," in name:
        return quoted(spoken(name))
    is_thing = among.noun in ("instrument", "structure", "target")
    return f"the {spoken(name)}" if is_thing and isinstance(among, Label) else spoken(name)


def title(term: Term) -> str:
    """A label in a sentence."""
    name = spoken(term.name)
    if term.task == TRIPLET:
        return f"the action {quoted(name)}"
    if term.task == PHASE:
        return name
    if term.task == CVS:
        return f"the {name}" if term.needs_all else f"the criterion {quoted(name)}"
    # "The clipping event" must not be taken for the phase of nearly that name.
    is_plain = term.task in (DETECTION, SEGMENTATION, "") or name.endswith(term.task)
    return f"the {name}" if is_plain else f"the {name} {spoken(term.task)}"
