"""Words as people type them: endings, small words and typos."""

import re
from collections.abc import Collection
from functools import cache, lru_cache

from rapidfuzz.distance import OSA
from spellchecker import SpellChecker

from perception.vocabulary import spell_signs

WORD = re.compile(r"[^\W_]+")

SMALL_WORDS = frozenset("a an the of and from in into to s is was were be being been get gets got their its".split())

# "-er" and "-or" stay on: a clipper is not clipping, and an irrigator is not irrigation. That rules out
# the libraries' stemmers: Porter, Snowball and Lancaster all fail test_a_tool_is_not_its_action.
_ENDINGS = re.compile(r"(?<=\w{3})(?:(?<=\w{4})at)?(?:e?ing|ed|ion|e?ment|ure|e)$")


def words(text: str) -> list[str]:
    """The words that carry a phrase's meaning."""
    return [word for word in WORD.findall(spell_signs(text).lower()) if word not in SMALL_WORDS]


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """One form for "create", "creating" and "creation"."""
    singular = re.sub(r"(?<=\w{2}[^siu])s$", "", re.sub(r"(?<=\w{3})ie[sd]$", "y", word))
    return re.sub(r"([b-df-hj-np-tv-z])\1$", r"\1", _ENDINGS.sub("", singular))


def respelled(word: str, known: Collection[str]) -> str:
    """The known word that this is one slip away from, or the word itself.

    An English word is no typo: "irritation" is not "irrigation", nor "clot" "Calot".
    """
    close = [
        other
        for other in known
        if other[0] == word[0] and _is_slip(word, other) and word.endswith(("er", "or")) <= (other[-1] in "rs")
    ]
    if not close or word in _english():
        return word
    return min(close, key=lambda other: (OSA.distance(word, other), other))


@cache
def _english() -> SpellChecker:
    return SpellChecker()


def _is_slip(word: str, other: str) -> bool:
    if len(other) < 5:  # Short words have too many real neighbours: only a doubled, lost or swapped letter counts.
        return len(other) == 4 and set(word) == set(other) and OSA.distance(word, other) == 1
    allowed = 1 if len(other) < 11 and set(word) != set(other) else 2
    return OSA.distance(word, other, score_cutoff=allowed) <= allowed
