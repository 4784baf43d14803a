"""The names that people type for a procedure."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, lru_cache

from perception.errors import InputError
from perception.vocabulary import phrases, snake_case, title

MAX_LENGTH = 200
_OTHER = "other"
"""A name that begins with this word is taken as it is."""
_ALIKE = 0.82


@dataclass(frozen=True, slots=True)
class Reading:
    """What a typed name means. With a `question`, the person must choose between the `choices`."""

    procedure: str | None
    question: str | None = None
    choices: tuple[str, ...] = ()


def canonical_procedure(text: str | None) -> str | None:
    """The vocabulary's name for a procedure, or else the text in snake case. None for a blank."""
    name = snake_case(text or "")
    return _known().get(_key(name), name) or None


def same_procedure(one: str, other: str) -> bool:
    """Whatever the approach, the language or the release that stored either name."""
    return _identity(one) == _identity(other)


def read_procedure(text: str | None) -> Reading:
    """A name that only resembles a known one is asked about: a wrong guess would hide labels, or show false ones."""
    if text and len(text) > MAX_LENGTH:
        raise InputError(f"A procedure's name can have at most {MAX_LENGTH} characters.")
    name = canonical_procedure(text)
    if name is None or not (likely := _resembled(name)):
        return Reading(name)
    meant, own = title(likely), f"{_OTHER}: {title(name)}"
    question = (
        f"Does \u201c{title(name)}\u201d mean {meant}? If so, name the procedure \u201c{meant}\u201d. "
        f"If it is a different one, name it \u201c{own}\u201d."
    )
    return Reading(None, question, (meant, own))


def typed_procedure(text: str | None) -> str | None:
    """Raises InputError with the question, if there is one."""
    reading = read_procedure(text)
    if reading.question:
        raise InputError(reading.question)
    return reading.procedure


def _resembled(name: str) -> str | None:
    key = _key(name)
    if key in _known() or _words(name)[:1] == [_OTHER]:
        return None
    for procedure, cues in phrases("procedure_cues").items():
        spellings = [spelling for spelling, known in _known().items() if known == procedure and len(spelling) > 8]
        ratios = (SequenceMatcher(None, part, each).ratio() for part in (key, *_words(name)) for each in spellings)
        if any(cue in key for cue in cues) or max(ratios) >= _ALIKE:
            return procedure
    return None


@lru_cache(maxsize=1024)
def _identity(name: str) -> str:
    return _known().get(key := _key(name), key)


@cache
def _known() -> dict[str, str]:
    return {_key(spelling): name for name, others in phrases("procedures").items() for spelling in (name, *others)}


def _key(name: str) -> str:
    """The letters of the words that tell one procedure from another."""
    words, ignored = _words(name), {word for each in phrases("approaches").values() for word in each}
    return "".join([word for word in words if word not in ignored] or words)


def _words(name: str) -> list[str]:
    plain = "".join(c for c in unicodedata.normalize("NFKD", snake_case(name)) if not unicodedata.combining(c))
    return re.findall(r"[^_]+", plain)
