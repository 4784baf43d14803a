"""What every model is told: worked examples, and the labels of the case."""

from functools import cache
from importlib.resources import files

from perception.evidence import TRIPLET
from perception.vocabulary import phrases
from skills.constants import kind, spelling
from skills.lexicon import Lexicon, Term

_LABELS_BUDGET = 1500
"""Characters. A label past it still works, since the model can write any name."""


@cache
def examples() -> list[str]:
    """Short conversations. The most basic come last, where a small model heeds them most."""
    return files("agent.engines").joinpath("examples.txt").read_text(encoding="utf-8").strip().split("\n\n")


def labels(lexicon: Lexicon) -> str:
    lists = {}
    for task in lexicon.tasks:
        every = kind(lexicon, task)
        if task == TRIPLET:
            triplets = [label.split(",") for label in lexicon.labels[task]]
            for place, part in ((1, "action verbs"), (2, "action targets")):
                lists[part] = sorted({t[place] for t in triplets if len(t) == 3 and not t[place].startswith("null_")})
        elif every.value.terms[0].labels:
            lists[every.text] = [_explained(lexicon, term) for term in every.value.terms]
    while sum(len(name) + 2 for names in lists.values() for name in names) > _LABELS_BUDGET:
        max(lists.values(), key=lambda names: sum(map(len, names))).pop()
    return "\n".join(f"{heading}: {', '.join(names)}" for heading, names in lists.items())


def _explained(lexicon: Lexicon, term: Term) -> str:
    gloss = phrases("glosses").get(term.name)
    return f"{spelling(lexicon, term)} ({', '.join(gloss)})" if gloss else spelling(lexicon, term)
