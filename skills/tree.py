"""A checked query, and its text."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from keyword import iskeyword
from typing import Any

from skills.registry import Operator

PRECEDENCE = {"or": 1, "and": 2, "not": 3} | dict.fromkeys(["<", "<=", ">", ">=", "==", "!=", "in"], 4)
PRECEDENCE |= {"|": 5, "&": 6, "+": 7, "-": 7, "*": 8, "/": 8, "~": 9}
"""Python's, for the operators that are written between or before their arguments."""


@dataclass(frozen=True, eq=False)
class Constant:
    """A label, a list or kind of labels, a time, a number or a text."""

    type: Any
    value: Any
    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def depth(self) -> int:
        return 0

    @property
    def only_names(self) -> bool:
        return True

    def walk(self) -> Iterator["Node"]:
        yield self


@dataclass(frozen=True, eq=False)
class Call:
    operator: Operator
    arguments: dict[str, tuple["Node", ...]] = field(default_factory=dict)
    """By parameter. Only a repeated one has more than one node."""

    @property
    def type(self) -> Any:
        return self.operator.returns

    @property
    def children(self) -> list["Node"]:
        return [node for nodes in self.arguments.values() for node in nodes]

    @property
    def depth(self) -> int:
        return max((child.depth + 1 for child in self.children), default=0)

    @property
    def only_names(self) -> bool:
        """Whether it names labels without asking if they appear, so that its value is no finding."""
        return self.operator.name in ("list", "others", "action")

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def __str__(self) -> str:
        name = self.operator.name
        if name in PRECEDENCE:
            *left, right = self.children
            level = PRECEDENCE[name]
            if not left:
                return f"{name}{' ' * name.isalpha()}{_bracketed(right, level)}"
            return f"{_bracketed(left[0], level + (level == PRECEDENCE['<']))} {name} {_bracketed(right, level + 1)}"
        if self.operator.is_bare:
            return name
        if name == "detail":
            key = str(self.children[0])
            return f"case.{key}" if key.isidentifier() and not iskeyword(key) else f"case[{quote(key)}]"
        if name == "list":
            return f"[{', '.join(map(str, self.children))}]"
        keywords = {parameter.name for parameter in self.operator.arguments if parameter.is_keyword}
        written = (f"{key}={n}" if key in keywords else str(n) for key, nodes in self.arguments.items() for n in nodes)
        return f"{name}({', '.join(written)})"


Node = Constant | Call


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _bracketed(node: Node, level: int) -> str:
    is_looser = isinstance(node, Call) and PRECEDENCE.get(node.operator.name, level) < level
    return f"({node})" if is_looser else str(node)
