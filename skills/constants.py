"""The leaves of a query: times, percentages and the names of labels."""

import keyword
import re
from dataclasses import replace

from perception.evidence import DETECTION, EVENT, PHASE, SEGMENTATION, TRIPLET
from skills.actions import as_action
from skills.errors import AmbiguousError
from skills.lexicon import STEP, Lexicon, Term
from skills.registry import operators
from skills.tree import Constant, quote
from skills.types import Duration, Label, Labels, Moment, Percent

_DECIMAL = r"[0-9]{1,6}(?:\.[0-9]{1,3})?"
CLOCK = r"[0-9]{1,4}(?::[0-5][0-9]){1,2}(?:\.[0-9]{1,3})?"
LENGTH = rf"{_DECIMAL} ?(?:h|min|s)(?: ?{_DECIMAL} ?(?:min|s)){{0,2}}"
PERCENT = rf"{_DECIMAL} ?%"
_SECONDS = {"h": 3600, "min": 60, "s": 1}

EARLIER = re.compile(r"that|r[0-9]{1,2}")
"""The names of earlier results: the last answer's, and those of this question's own queries."""

KINDS = {
    "instruments": DETECTION,
    "phases": PHASE,
    "steps": STEP,
    "events": EVENT,
    "anatomy": SEGMENTATION,
    "actions": TRIPLET,
}
"""The names of all labels of a task. Any other task goes by its own name."""


def amount(text: str) -> Constant | None:
    """ "12:30" is a moment, "5 min" a duration and "40%" a percentage."""
    if re.fullmatch(CLOCK, text):
        seconds = sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
        return Constant(Moment, Moment.exactly(seconds), quote(text))
    if re.fullmatch(LENGTH, text):
        seconds = sum(float(size) * _SECONDS[unit] for size, unit in re.findall(rf"({_DECIMAL}) ?([a-z]+)", text))
        return Constant(Duration, Duration.exactly(seconds), quote(text))
    if re.fullmatch(PERCENT, text):
        return Constant(Percent, Percent.exactly(float(text.rstrip(" %"))), quote(text))
    return None


def named(lexicon: Lexicon, name: str, task: str | None = None) -> Constant:
    """The label or kind of this name. One that the case lacks is a term without labels, and so unavailable."""
    if name in KINDS and task is None:
        found = lexicon.match(name)  # A source without boxes may still have one mask for all instruments.
        is_mask = found.is_known and not found.is_kind and KINDS[name] == DETECTION
        return label(lexicon, found.terms[0]) if is_mask else kind(lexicon, KINDS[name])
    tasks = [task] if task else lexicon.tasks
    if own := next((found for found in tasks if name in lexicon.labels.get(found, ())), None):
        return label(lexicon, Term(name, own, (name,)))
    found = lexicon.match(name, tasks if task else ())
    if not found.is_known or (task and found.terms[0].task != task):
        # No label has this name, so only the words as they were written lead back to it.
        term = as_action(lexicon, name) or Term(name)
        return replace(label(lexicon, term), text=f"{task}.{name}" if task else _plain(name))
    if found.is_kind:
        return kind(lexicon, found.terms[0].task)
    if found.partial or len(found.terms) > 1:
        raise AmbiguousError(name, [spelling(lexicon, term) for term in found.terms])
    return label(lexicon, found.terms[0])


def label(lexicon: Lexicon, term: Term) -> Constant:
    return Constant(Label, Label((term,), lexicon.kind(term.task).name), spelling(lexicon, term))


def kind(lexicon: Lexicon, task: str) -> Constant:
    every = lexicon.kind(task)
    text = next((name for name in KINDS if KINDS[name] == every.task), None) or _plain(every.task)
    terms = tuple(Term(name, every.task, (name,)) for name in every.labels)
    return Constant(Labels, Labels(terms or (every,), every.name), text)


def spelling(lexicon: Lexicon, term: Term) -> str:
    """How a query names the term: after its task, if the name alone would be taken for something else."""
    first = next((task for task in lexicon.tasks if term.name in lexicon.labels.get(task, ())), term.task)
    if (first != term.task or term.name in KINDS) and _is_plain(term.task) and term.name.isidentifier():
        return f"{term.task}.{term.name}"
    return _plain(term.name)


def _plain(name: str) -> str:
    return name if _is_plain(name) else quote(name)


def _is_plain(name: str) -> bool:
    is_taken = any(operator.is_bare for operator in operators().get(name, ())) or keyword.iskeyword(name)
    return bool(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)) and not is_taken and not EARLIER.fullmatch(name)
