"""Answers out of a model's free text. No model is a judge."""

import re
from collections.abc import Iterable, Iterator, Sequence
from string import ascii_uppercase

from perception.evidence import Box

_NUMBER = r"-?(?:\d+(?:\.\d+)?|\.\d+)"
_BOX = re.compile(r"(?<![\w.])" + r"[\s,;()\[\]]+".join([f"({_NUMBER})"] * 4))
_CORNERS = re.compile(rf"\b(?:[xy][12]|[xy]_?m(?:in|ax))\W{{1,4}}?({_NUMBER})", re.IGNORECASE)
# A capital on its own: the A of "A hook is in view" is not an option.
_LETTER = re.compile(r"(?:\A|(?i:answer|option)(?: is)?)[\s:*(\[]*([A-Z])(?:[.):\]*,]|[ \t]*$)", re.MULTILINE)
_CLOCK = re.compile(r"\b(?:(\d+):)?(\d+):(\d\d)\b")
_SPAN = re.compile(rf"({_NUMBER})\s*(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\b", re.IGNORECASE)
_UNITS = {"h": 3600, "m": 60, "s": 1}
_COUNTS = "zero one two three four five six seven eight nine ten".split()


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower().replace("centre", "center"))  # A spelling is not a synonym.


def mentions(text: str, terms: Iterable[str]) -> Iterator[str]:
    """The terms that a text names word for word, in its order. Of two that start together the longer counts."""
    spelled = {" ".join(words(term)): term for term in terms}
    pattern = "|".join(sorted(filter(None, spelled), key=len, reverse=True))
    return (spelled[found] for found in re.findall(rf"\b(?:{pattern})\b", " ".join(words(text))) if found)


def first_term(text: str, terms: Iterable[str]) -> str | None:
    return next(mentions(text, terms), None)


def option(text: str, options: Sequence[str]) -> str | None:
    """By its letter, or else by its words. A letter that is followed by another option's words chooses neither."""
    by_letter = dict(zip(ascii_uppercase, options, strict=False))
    for found in _LETTER.finditer(text):
        if chosen := by_letter.get(found[1]):
            beside = re.split(r"[.\n]", text[found.end() :])[0]
            return chosen if first_term(beside, options) in (chosen, None) else None
    return first_term(text, options)


def box(text: str, size: tuple[int, int]) -> Box | None:
    """As fractions of the frame, from four corners in pixels, or in fractions if none is above 1."""
    named = _CORNERS.findall(text)
    found = named[:4] if len(named) >= 4 else next(iter(_BOX.findall(text)), None)
    if not found:
        return None
    corners = [float(number) for number in found]
    sides = (1, 1) if max(corners) <= 1 else size
    x1, y1, x2, y2 = (min(max(corner / side, 0.0), 1.0) for corner, side in zip(corners, sides * 2, strict=True))
    return min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)


def triplets(text: str, parts: Sequence[Sequence[str]]) -> set[tuple[str, ...]]:
    """Each instrument with the verb and target that follow it. If none is complete, the parts that were named."""
    instruments, verbs, targets = parts
    found: list[list[str]] = []
    for term in mentions(text, [*instruments, *verbs, *targets]):
        if term in instruments:
            found.append([term, "", ""])
        elif found and not found[-1][place := 1 if term in verbs else 2]:
            found[-1][place] = term
    return {tuple(triplet) for triplet in [triplet for triplet in found if all(triplet)] or found}


def number(text: str) -> float | None:
    if found := re.search(_NUMBER, _without_separators(text)):
        return float(found[0])
    return _COUNTS.index(word) if (word := first_term(text, _COUNTS)) else None


def seconds(text: str) -> float | None:
    """From `652`, `10:52` or `10 min 52 s`, whichever comes first."""
    text = _without_separators(text)
    if not (first := re.search(_NUMBER, text)):
        return number(text)
    if clock := _CLOCK.match(text, first.start()):
        return sum(int(part or 0) * unit for part, unit in zip(clock.groups(), _UNITS.values(), strict=True))
    total, position, last = None, first.start(), float("inf")
    while (span := _SPAN.match(text, position)) and (unit := _UNITS[span[2][0].lower()]) < last:
        total, last = (total or 0) + float(span[1]) * unit, unit
        position = len(text) - len(re.sub(r"\A[\s,]*(?:and\s+)?", "", text[span.end() :]))
    return float(first[0]) if total is None else total


def _without_separators(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
