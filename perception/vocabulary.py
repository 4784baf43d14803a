"""The shared vocabulary: one snake_case name for each label, and what people call it."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

Lists = Literal["synonyms", "glosses", "groups", "kinds", "verbs", "procedures", "procedure_cues", "approaches"]


@cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads(files("perception").joinpath("vocabulary.toml").read_text(encoding="utf-8"))[name]


_SIGNS = {
    r">=|≥": "at least",
    r"<=|≤": "at most",
    r"(?<![-=])>(?=\s*\d)|(?<=\s)>(?=\s)": "over",
    r"<(?=\s*\d)|(?<=\s)<(?=\s)": "under",
    r"(?<=[\w\s(+])\+(?=[+)]*\s*$)|(?<=\w)\+(?=\s)|(?<!\w)\+(?=\d)": "plus",
    r"(?<=[\w(])[-\u2212](?=\)?\s*$)|(?<!\S)[-\u2212](?=\d)": "minus",
}


def spell_signs(text: str) -> str:
    """Signs that tell labels apart, as in `stone >5 mm` or `CVS+`, as words. Other punctuation means nothing."""
    for sign, word in _SIGNS.items():
        text = re.sub(sign, f" {word} ", text)
    return text


def snake_case(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


@cache
def _by_letters() -> dict[str, str]:
    """Known spellings without their word breaks, which CALOTTRIANGLEDISSECTION has lost."""
    spellings = {label: label for label in _table("synonyms")} | _table("spellings")
    return {spelling.replace("_", ""): label for spelling, label in spellings.items()}


@lru_cache(maxsize=4096)
def canonical(text: str) -> str:
    """The label for a dataset's spelling of it. The parts of a triplet keep their commas."""
    names = map(snake_case, spell_signs(text).split(","))
    return ",".join(_by_letters().get(name.replace("_", ""), name) for name in names)


def phrases(table: Lists) -> dict[str, list[str]]:
    """One of the tables in vocabulary.toml, which says what each holds."""
    return _table(table)


def spelled_out(word: str) -> str:
    return _table("abbreviations").get(word, word)


def title(label: str) -> str:
    """A label in plain words."""
    return _table("titles").get(label) or label.replace("_", " ")
