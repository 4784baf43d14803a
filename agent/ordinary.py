"""Tells the words that frame a question from those that name something."""

import re
from functools import cache
from importlib.resources import files

from skills.words import SMALL_WORDS, respelled, stem


def is_ordinary(word: str) -> bool:
    return stem(word) in _stems() or (word.endswith("ly") and word[:-2] in _words())


def is_ordinary_mistyped(word: str) -> bool:
    # A short word with a different letter is often a term that no dictionary has.
    meant = respelled(word, _words())
    return meant != word and (len(word) > 6 or (set(meant) - set(word) <= set("aeiou") and set(word) <= set(meant)))


@cache
def _words() -> frozenset[str]:
    text = files("agent").joinpath("ordinary_words.txt").read_text(encoding="utf-8")
    return frozenset(re.sub(r"#.*", "", text).split()) | SMALL_WORDS


@cache
def _stems() -> frozenset[str]:
    return frozenset(map(stem, _words()))
