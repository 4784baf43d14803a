"""What every model is told: worked examples, and the labels of the case."""

from collections.abc import Container, Mapping, Sequence
from functools import cache
from importlib.resources import files

from memory_store.details import ISO_DATE
from perception.evidence import PHASE, TRIPLET
from perception.vocabulary import phrases
from skills.constants import kind, spelling
from skills.lexicon import Lexicon, Term
from skills.tree import quote

Example = list[tuple[str, str]]
"""The questions of one conversation, each with its query."""

_LABELS_BUDGET = 1500
"""Characters. A label past it still works, since the model can write any name."""
_DETAILS, _VALUES, _VALUE_LENGTH = 12, 6, 30
"""Likewise for details, and for the values of each."""


@cache
def examples(name: str = "examples") -> list[Example]:
    """The most basic come last, where a small model heeds them most."""
    text = files("agent.engines").joinpath(f"{name}.txt").read_text(encoding="utf-8")
    blocks = ([line.partition(": ")[2] for line in block.splitlines()] for block in text.strip().split("\n\n"))
    return [list(zip(lines[::2], lines[1::2], strict=True)) for lines in blocks]


def names(lexicon: Lexicon) -> dict[str, list[Term]]:
    """The case's labels by the name of their kind. Actions are named by their parts, and need no list."""
    kinds = (kind(lexicon, task) for task in sorted(lexicon.tasks, key=lambda task: task == PHASE) if task != TRIPLET)
    return {every.text: list(every.value.terms) for every in kinds if every.value.terms[0].labels}


def labels(lexicon: Lexicon, explained: Container[str] = ()) -> str:
    """Those that were `explained` before come without their glosses."""
    lists = {
        heading: [spelling(lexicon, term) if term.name in explained else _explained(lexicon, term) for term in terms]
        for heading, terms in names(lexicon).items()
    }
    while sum(len(name) + 2 for found in lists.values() for name in found) > _LABELS_BUDGET:
        max(lists.values(), key=lambda found: sum(map(len, found))).pop()
    return "\n".join(f"{heading}: {', '.join(found)}" for heading, found in lists.items())


def details(known: Mapping[str, Sequence[str | float]]) -> str:
    """Each detail with a few of its values, so that a model knows a surgeon's name from a hospital's."""
    shown = [f"case.{key} ({_some(key, values)})" for key, values in known.items() if values and key.isidentifier()]
    return f"details: {', '.join(shown[:_DETAILS])}"


def _some(key: str, values: Sequence[str | float]) -> str:
    if all(isinstance(value, int | float) for value in values):
        return f"{min(values)} to {max(values)}"
    texts = [quote(str(value)[:_VALUE_LENGTH]) for value in values]
    if all(ISO_DATE.match(str(value)) for value in values):
        return f"{min(texts)} to {max(texts)}"
    return ", ".join(texts[: 1 if key == "name" else _VALUES])


def _explained(lexicon: Lexicon, term: Term) -> str:
    gloss = phrases("glosses").get(term.name)
    return f"{spelling(lexicon, term)} ({', '.join(gloss)})" if gloss else spelling(lexicon, term)
