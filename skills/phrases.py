"""The parts of a query in words. A phrase's attributes are what an operator's templates can ask of an argument."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from perception.evidence import DETECTION, PHASE, SEGMENTATION, TRIPLET
from perception.spans import clock
from skills.lexicon import STEP, Term
from skills.phrasing import counted, length, listed, number, ordinal, spoken
from skills.registry import SCOPE
from skills.tree import Call, Constant, Node
from skills.types import Duration, Label, Labels, Moment, Names, Percent, Place, Quantity, Signal, Word

_POINTWISE = ("&", "|", "~", "near", "above", "at_least")


class Wording:
    """Words for a query's parts. Given their values, each part that was worked out is followed by its value."""

    def __init__(
        self, values: Mapping[Node, Any] | None = None, *, until: float | None = None, is_still: bool = False
    ) -> None:
        self.values, self._until, self._is_still = values or {}, until, is_still

    def fill(self, template: str, call: Call, **extra: object) -> str:
        parts = {p.name: Phrase(self, call.arguments.get(p.name, ())) for p in call.operator.parameters}
        never = "not" if "at" in call.arguments or self._is_still else "never"
        return template.format(**parts, scope=self._scope(call), never=never, **extra)

    def name(self, node: Node) -> str:
        """What the node stands for, without its value."""
        if isinstance(node, Call):
            return self.fill(node.operator.reads, node)
        if node.type is Labels:
            return f"some {node.value.noun}"
        if node.type is Label:
            return _title(node.value.terms[0])
        if node.type is Word:
            return spoken(node.value)
        return shown(node.value) if isinstance(node.value, Quantity) else str(node.value)

    def quoted(self, node: Node) -> str:
        """The same, with its value."""
        value = self.values.get(node)
        if isinstance(node, Constant) or not isinstance(value, Quantity | Names):
            return self.name(node)
        if node.operator.name in ("list", "others", "action"):  # Their names say what they hold.
            return self.name(node)
        return shown(value) if node.operator.is_bare else f"{self.name(node)} ({shown(value) or 'none'})"

    def _scope(self, call: Call) -> str:
        given = {name: call.arguments[name][0] for name in SCOPE if name in call.arguments}
        words = [
            f" {name} {self.quoted(node)}" for name, node in given.items() if not (name == "at" and self._is_still)
        ]
        if self._until is not None and call.type is not Signal and not given.keys() & {"at", "before"}:
            words.append(f" up to {clock(self._until)}")
        return "".join(words).replace(" at now", " now").replace(" during some ", " during any ")


class Phrase:
    """An argument. One that was left out is the whole recording."""

    def __init__(self, wording: Wording, nodes: Sequence[Node]) -> None:
        self._wording, self._nodes = wording, nodes
        self._node = nodes[0] if len(nodes) == 1 else None
        self._operator = self._node.operator.name if isinstance(self._node, Call) else None

    def __str__(self) -> str:
        names = [self._wording.quoted(node) for node in self._nodes]
        return " ".join(names) if self._nodes and self._nodes[0].type is Word else listed(names) or "the recording"

    # A signal as the subject of a sentence: "{what.was} never {what.state}".

    @property
    def was(self) -> str:
        subject, is_plural = self._subject
        return f"{subject} {'were' if is_plural else 'was'}"

    @property
    def state(self) -> str:
        match self._operator, self._parts:
            case "~", [inner]:
                return "out of view" if inner._is_visible else "absent"
            case "&", [a, b] if a._is_visible and b._is_visible:
                return "in view together"
            case "&", [a, b]:
                return f"{a.state} {b.beside}"
            case "near" | "above", [_, b]:
                return f"{self._operator} {b}"
        return "in view" if self._is_visible else "under way"

    @property
    def beside(self) -> str:
        if self._operator == "~":
            return f"without {self._parts[0]}".replace("without some ", "without any ")
        return f"{'during' if self.is_period else 'with'} {f'({self})' if self._operator == '|' else self}"

    @property
    def is_period(self) -> bool:
        """Whether it starts, lasts and ends, as a phase does, rather than being in view."""
        if self._node is not None and self._node.type is Signal:
            return self._operator not in _POINTWISE
        return self._node is not None and self._node.type is Label and self._tasks <= {PHASE, STEP}

    @property
    def took(self) -> str:
        return "lasted" if self._node and self._node.type is Signal else "took"

    @property
    def time(self) -> str:
        return "the time" if not self._nodes else str(self) if self.is_period else f"the time of {self}"

    # Labels.

    @property
    def noun(self) -> str:
        values = (
            self._wording.values.get(node, getattr(node, "value", None)) for n in self._nodes for node in n.walk()
        )
        return next((value.noun for value in values if isinstance(value, Names)), "phase")

    @property
    def among(self) -> str:
        if isinstance(self._node, Constant):
            return ""
        return (
            f" other than {listed([*map(str, self._parts)])}" if self._operator == "others" else f" among {self.each}"
        )

    @property
    def listed(self) -> str:
        return f"{self.noun}s{self.among}"

    @property
    def none(self) -> str:
        return f"no {self.noun}{self.among}"

    @property
    def each(self) -> str:
        if self._operator == "list":
            return listed([*map(str, self._parts)])
        return f"the {self.listed}" if isinstance(self._node, Constant) or self._operator == "others" else str(self)

    @property
    def either(self) -> str:
        return listed([self._wording.quoted(node) for node in self._nodes], "or")

    @property
    def counted(self) -> str:
        return self.listed if self._node and self._node.type is Labels else f"things that are {self}"

    @property
    def involved(self) -> str:
        return f" with \u201c{self}\u201d" if self._nodes else ""

    # Numbers.

    @property
    def ordinal(self) -> str:
        return ordinal(int(str(self)))

    @property
    def place(self) -> str:
        return f", in {self.ordinal} place," if self._nodes and str(self) != "1" else ""

    @property
    def more(self) -> str:
        return "later than" if self._nodes[0].type is Moment else "more than"

    @property
    def less(self) -> str:
        return "earlier than" if self._nodes[0].type is Moment else "less than"

    @property
    def on_average(self) -> str:
        return "" if isinstance(self._node, Call) and "at" in self._node.arguments else " on average"

    @cached_property
    def _parts(self) -> list["Phrase"]:
        return [Phrase(self._wording, [node]) for node in self._node.children] if isinstance(self._node, Call) else []

    @property
    def _tasks(self) -> set[str]:
        value = self._wording.values.get(self._node, getattr(self._node, "value", None))  # type: ignore[arg-type]
        if isinstance(value, Names | Signal):
            return {term.task for term in value.terms}
        return {TRIPLET} if self._operator == "action" else {task for part in self._parts for task in part._tasks}

    @property
    def _is_visible(self) -> bool:
        return self._operator != "~" and not self.is_period and self._tasks <= {DETECTION, SEGMENTATION, ""}

    @property
    def _subject(self) -> tuple[str, bool]:
        match self._operator, self._parts:
            case "~", [inner]:
                subject, is_plural = inner._subject if inner._operator not in ("&", "~") else (f"({inner})", False)
                return subject.replace("some ", "every ", 1).replace(" or ", " and "), is_plural or " or " in subject
            case "&", [a, b] if a._is_visible and b._is_visible:
                return f"{f'({a})' if a._operator == '|' else a} and {b.beside.removeprefix('with ')}", True
            case "&" | "near" | "above", [a, _]:
                return a._subject
        return str(self), self._operator in ("gaps", "at_least") or str(self).endswith(("ors", "eps"))


class Shown(str):
    """A result in words."""

    @property
    def episodes(self) -> str:
        return counted(int(self), "episode")


def shown(value: Quantity | Names | Place, figure: float | None = None) -> Shown:
    """A value, or another figure in its unit."""
    if isinstance(value, Place):
        return Shown(spoken(value.value))
    if isinstance(value, Names):
        times = [f" ({clock(time)})" for time in value.starts] or [""] * len(value.terms)
        return Shown(listed([spoken(term.name) + time for term, time in zip(value.terms, times, strict=True)]))
    figure = value.value if figure is None else figure
    if isinstance(value, Moment | Duration):
        return Shown("minus " * (figure < -0.5) + (clock if isinstance(value, Moment) else length)(abs(figure)))
    return Shown(f"{round(figure, 1):g}%" if isinstance(value, Percent) else str(number(figure)))


def _title(term: Term) -> str:
    name = spoken(term.name)
    if term.task == TRIPLET:
        return f"the action \u201c{name}\u201d"
    if term.task == PHASE:
        return name
    # "The clipping event" must not be taken for the phase of nearly that name.
    is_plain = term.task in (DETECTION, SEGMENTATION, "") or name.endswith(term.task)
    return f"the {name}" if is_plain else f"the {name} {spoken(term.task)}"
