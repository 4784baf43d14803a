"""The parts of a query in words, from its operators' templates.

In a template, an argument such as `{what}` is a Phrase, and `{what.during}` is one of its forms. `{scope}` is the
call's `during`, `after`, `before` and `at`, `{s}` is the plural's ending if the result has several labels, and
`{over_time:average }` gives its text unless the call is about one moment.
"""

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from operator import or_
from typing import Any

from perception.evidence import DETECTION, EVENT, PHASE, SEGMENTATION, TRIPLET
from perception.spans import clock
from skills.clauses import IN_VIEW, UNDER_WAY, Clause
from skills.figures import Aside, extent, shown, title
from skills.lexicon import CVS, STEP, noun
from skills.phrasing import listed, ordinal, quoted, spoken
from skills.registry import SCOPE
from skills.tree import Call, Constant, Node
from skills.types import Label, Labels, Moment, Names, Quantity, Series, Signal, Truth, Word

_STATES = dict.fromkeys([noun(DETECTION), noun(SEGMENTATION), ""], IN_VIEW)
_STATES |= dict.fromkeys(map(noun, (PHASE, STEP, EVENT, TRIPLET)), UNDER_WAY) | {noun(CVS): "observed"}
_NOUNS = {"phase_at": PHASE, "tool_of": "instrument", "verb_of": "verb", "target_of": "target"}
_NOUNS |= {"action": "action", "actions_of": "action"}
"""What the labels are called that these operators give. Any other gives labels like those that it is given."""


class Wording:
    """Words for a query's parts. Given their values, each part that was worked out is followed by its value."""

    def __init__(
        self, values: Mapping[Node, Any] | None = None, *, until: float | None = None, is_still: bool = False
    ) -> None:
        self.values, self._until, self.is_still = {} if values is None else values, until, is_still
        # A template may ask for several forms of an argument, at every level of a query.
        self.name, self.clause = cache(self._name), cache(self._clause)

    def fill(self, template: str, call: Call, **extra: object) -> str:
        at_moment = self._is_at_moment(call)
        parts = {p.name: Phrase(self, call.arguments.get(p.name, ()), at_moment) for p in call.operator.parameters}
        known = {"scope": self._scope(call), "s": "s" * self.is_several(call), "over_time": _OverTime(at_moment)}
        return template.format_map(parts | known | {"when": Aside("")} | extra)

    def claim(self, node: Node, holds: bool = True) -> str:
        """The statement that a truth holds, or that it does not."""
        assert isinstance(node, Call)
        match node.operator.name, node.children:
            case "not", [inner]:
                return self.claim(inner, not holds)
            case "and" | "or" as word, [a, b]:
                lead, link = ("both", "and") if (word == "and") == holds else ("either", "or")
                return f"{lead} {self.claim(a, holds)} {link} {self.claim(b, holds)}"
        return self.fill(node.operator.claim(holds), node)

    def with_value(self, node: Node) -> str:
        value = self.values.get(node)
        if node.only_names or not isinstance(value, Quantity | Names):
            return self.name(node)
        figure = (
            extent(value) if isinstance(value, Quantity) else shown(value) or ("unknown" if value.maybe else "none")
        )
        return figure if isinstance(node, Call) and node.operator.name == "now" else f"{self.name(node)} ({figure})"

    def is_several(self, node: Node) -> bool:
        value = self.values.get(node)
        return node.type is Labels or (isinstance(value, Names) and len(value.terms) > 1)

    def _name(self, node: Node) -> str:
        """What the node stands for, without its value."""
        if isinstance(node, Call):
            return f"whether {self.claim(node)}" if node.type is Truth else self.fill(node.operator.reads, node)
        if isinstance(node.value, Names):
            return f"the {node.value.noun}s" if node.type is Labels else title(node.value.terms[0])
        if node.type is Word:
            return spoken(node.value)
        return shown(node.value) if isinstance(node.value, Quantity) else str(node.value)

    def _clause(self, node: Node) -> Clause:
        """A signal, or labels that stand for one."""
        match (node.operator.name, node.children) if isinstance(node, Call) else None:
            case "&", [a, b]:
                return self.clause(a) & self.clause(b)
            case "|" | "list", options:
                return reduce(or_, map(self.clause, options))
            case "~", [a]:
                return ~self.clause(a)
            case "near", [a, b]:
                return self.clause(a).having(f"near {self.clause(b).name}")
            case "above", [series, level]:
                return Clause(self.name(series), f"above {self.with_value(level)}")
            case "at_least", _:
                return Clause(self.name(node), "present together", is_plural=True)
            case "between", [a, b]:
                return Clause.of_period(
                    self.name(node), setting=f"between {self.with_value(a)} and {self.with_value(b)}"
                )
            case "video", _:
                return Clause.of_period(self.name(node), "runs for")
        if node.type is Signal:
            return Clause.of_period(self.name(node))
        called = _noun(node)
        state, is_time = _STATES.get(called, "present"), called in (PHASE, STEP)
        if node.type is Labels:
            return Clause.of_any(called + Phrase(self, [node]).among, state, is_time=is_time)
        return Clause.of_period(self.with_value(node), "took") if is_time else Clause.of(self.with_value(node), state)

    def _scope(self, call: Call) -> str:
        given = {name: call.arguments[name][0] for name in SCOPE if name in call.arguments}
        words = [self.clause(given["during"]).during] if "during" in given else []
        words += [f"{name} {self.with_value(given[name])}" for name in ("after", "before") if name in given]
        text = f" {' and '.join(words)}" if words else ""
        if "at" in given:
            return text + Phrase(self, [given["at"]]).at
        # A time that was found, and a signal, which is cut where it is measured, need no reminder of "now".
        is_found = call.type is Moment and call in self.values
        return text if self._until is None or call.type is Signal or is_found else f"{text} up to {clock(self._until)}"

    def _is_at_moment(self, call: Call) -> bool:
        series = (child for child in call.children if isinstance(child, Call) and child.type is Series)
        return self.is_still or "at" in call.arguments or any(map(self._is_at_moment, series))


class Phrase:
    """An argument of a call, in the forms that templates ask for. A signal that was left out is the recording."""

    def __init__(self, wording: Wording, nodes: Sequence[Node], at_moment: bool = False) -> None:
        self._wording, self._nodes, self._at_moment = wording, nodes, at_moment
        self._operator = nodes[0].operator.name if nodes and isinstance(nodes[0], Call) else None

    def __str__(self) -> str:
        if not self._nodes or self._nodes[0].type is Signal:
            return self.clause.name
        return listed([self._wording.with_value(node) for node in self._nodes])

    # Signals.

    @property
    def clause(self) -> Clause:
        return self._wording.clause(self._nodes[0]) if self._nodes else Clause.of_period("the recording")

    def __getattr__(self, form: str) -> str:
        """The clause's forms: `was`, `state`, `during`, `took`, `time`, `start` and `end`."""
        return str(getattr(self.clause, form))

    @property
    def never(self) -> str:
        return self.clause.denial(at_moment=self._at_moment)

    @property
    def outside(self) -> str:
        return (~self.clause).during

    @property
    def whole(self) -> str:
        return self.clause.whole if self._nodes else "the time"

    @property
    def episode(self) -> str:
        return self._episodes("")

    @property
    def episodes(self) -> str:
        return self._episodes("s")

    def _episodes(self, s: str) -> str:
        if self._operator == "gaps":
            return f"break{s} {str(self).removeprefix('the time ')}"
        return f"episode{s} of {self}" if self.clause.names else f"episode{s} in which {self.clause}"

    # Labels.

    @property
    def noun(self) -> str:
        return _noun(*self._nodes)

    @property
    def among(self) -> str:
        """What narrows the noun, unless the labels are all of their kind."""
        if self._operator == "others":
            return str(self).removeprefix(f"the {self.noun}s")
        return f" among {self}" if self._operator else ""

    @property
    def plural(self) -> str:
        return f"{self.noun}s{self.among}"

    @property
    def none(self) -> str:
        return f"no {self.noun}{self.among}"

    @property
    def be(self) -> str:
        return "were" if self._wording.is_several(self._nodes[0]) or self.clause.is_plural else "was"

    @property
    def counted(self) -> str:
        return self.plural if self._nodes[0].type is Labels else f"instances of {self}"

    # Conditions on cases.

    @property
    def claim(self) -> str:
        return self._wording.claim(self._nodes[0])

    @property
    def in_which(self) -> str:
        return f" in which {self.claim}" if self._nodes else ""

    @property
    def among_cases(self) -> str:
        return f", among the cases{self.in_which}" if self._nodes else ""

    @property
    def cases(self) -> str:
        return f"{self} cases" if self._nodes and str(self) != "1" else "case"

    # The parts of an action.

    @property
    def joined(self) -> str:
        return " ".join(map(self._wording.name, self._nodes))

    @property
    def involved(self) -> str:
        return f" involving {listed([quoted(self._wording.name(node)) for node in self._nodes])}" if self._nodes else ""

    # Numbers, moments and series.

    @property
    def ordinal(self) -> str:
        return ordinal(int(str(self)))

    @property
    def place(self) -> str:
        """What goes before a superlative: the "second" of "second longest"."""
        return f"{self.ordinal} " if self._nodes and str(self) != "1" else ""

    @property
    def more(self) -> str:
        return "later than" if self._nodes[0].type is Moment else "more than"

    @property
    def less(self) -> str:
        return "earlier than" if self._nodes[0].type is Moment else "less than"

    @property
    def at(self) -> str:
        return "" if self._wording.is_still else f" at {self}"

    @property
    def bare(self) -> str:
        return str(self).removeprefix("the ")


class _OverTime:
    def __init__(self, at_moment: bool) -> None:
        self._at_moment = at_moment

    def __format__(self, text: str) -> str:
        return "" if self._at_moment else text


def _noun(*nodes: Node) -> str:
    """What one of these labels is called."""
    found = set()
    for node in nodes:
        if isinstance(node, Constant):
            found.add(node.value.noun)
        else:
            own = (child for p in node.operator.parameters for child in node.arguments.get(p.name, ()))
            found.add(_NOUNS.get(node.operator.name) or _noun(*(c for c in own if c.type in (Label, Labels))))
    return found.pop() if len(found) == 1 else "label"
