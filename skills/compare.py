"""Setting two results side by side."""

import re
from dataclasses import replace
from operator import eq, ge, gt, le, lt
from typing import Annotated, Literal

from pydantic import Field

from skills.observation import MAX_CITATIONS, Observation, UnavailableError, UnclearError
from skills.phrasing import length, number
from skills.skill import Gives, NumberText, skill
from skills.times import ONES, parse_time
from skills.view import CaseView

COUNT_WORDS = "|".join(ONES[2:11])
_COUNTS = {"once": 1, "twice": 2} | {word: ONES.index(word) for word in COUNT_WORDS.split("|")}
_TESTS = {"more": gt, "later": gt, "less": lt, "earlier": lt, "equal": eq, "at_least": ge, "at_most": le}

PLAIN_NUMBER = re.compile(r"(?<![\w:.])(?:(\d{1,9}(?:\.\d+)?) ?(%|per ?cent)?|once|twice)(?!\w|:\d)", re.IGNORECASE)

_DETAIL = re.compile(r" \(\d+:[^)]*\)|, the first of \d+ episodes")

Comparison = Literal["more", "less", "earlier", "later", "equal", "at_least", "at_most", "difference", "sum"]
Operand = Annotated[NumberText, Field(description="An earlier result such as '$1', or an amount such as '5 min'.")]


@skill(Gives.YES_NO, difference=Gives.DURATION, sum=Gives.DURATION)
def compare(view: CaseView, what: Comparison, a: Operand, b: Operand) -> Observation:
    """Tell whether `a` is `more`, `less`, `earlier` or `later` than `b` or `equal` to it, `at_least` or `at_most`
    it, give the `difference` between two amounts or the gap between two moments, or `sum` two amounts.
    """
    first, second = _operand(view, a), _operand(view, b)
    units = {first.unit, second.unit} - {None}
    if len(units) > 1:
        raise UnclearError(f"I cannot compare {first.unit} with {second.unit}. Which two things do you mean?")
    if view.result(a) and view.result(b) and (first.moment is None) != (second.moment is None):
        raise UnclearError("I cannot compare a moment with a length of time. Which two things do you mean?")
    unit = first.unit or second.unit or "count"
    x, y = float(first.value), float(second.value)  # type: ignore[arg-type]
    if what == "sum" and (first.moment is not None or second.moment is not None):
        raise UnclearError("Two moments cannot be added up. Do you mean the time between them?")
    result = x + y if what == "sum" else abs(x - y)
    gap = length(result) if unit == "seconds" else f"{number(result)}{' points' * (unit == 'percent')}"
    words = ("earlier", "later") if first.moment is not None or second.moment is not None else ("less", "more")
    verdict = "they are equal" if x == y else f"the former is {gap} {words[x > y]}"
    verdict = f"they add up to {gap}" if what == "sum" else verdict
    both = Observation(
        _DETAIL.sub("", f"{first.text} {second.text} So {verdict}."),
        citations=first.citations[: MAX_CITATIONS // 2] + second.citations[: MAX_CITATIONS // 2],
        caveats=list(dict.fromkeys(first.caveats + second.caveats)),
    )
    if what in ("difference", "sum"):
        return replace(both, value=number(result), unit=unit)
    return both.as_verdict(_TESTS[what](x, y))


def _operand(view: CaseView, text: str) -> Observation:
    if result := view.result(text):
        if result.unit is None:
            raise UnavailableError(f"{result.text} So there is nothing to compare.")
        return result
    said = f"The given amount is {text}."
    word = text.strip().lower()
    if word in ("half", "most"):
        return Observation("The given amount is half.", 50, "percent")
    if word in _COUNTS:
        return Observation(said, _COUNTS[word])
    if plain := PLAIN_NUMBER.fullmatch(word):
        return Observation(said, float(plain[1]), "percent" if plain[2] else None)
    when = parse_time(text, 0, view.now)
    return Observation(said, when.end if when.point is None else when.point, "seconds")
