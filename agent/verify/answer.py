"""Holds a worded answer to the skills' results."""

import re
from collections.abc import Iterator, Sequence

from agent.engines.base import Call
from agent.mentions import Mention, Reading
from agent.reading import read
from agent.verify.objection import Objection, arguments_of, lacks, quoted
from skills.observation import Observation
from skills.phrasing import spoken
from skills.times import amount
from skills.words import stem, words

_MARKUP = re.compile(r"</?(?:tool_call|tool_response|think|function)|^\s*[{\[]")
_SAYS_UNKNOWN = re.compile(r"unavailable|not available|cannot|can't|unable|no label|no evidence|not (?:be )?analy|\?")
_RANGE = re.compile(r" to | until |(?<=\d) and (?=\d+:)| ?[-\u2013] ?(?=\d)")
_COUNTS = "zero one|once two|twice three four five six seven eight nine ten".split()


def check_answer(
    reading: Reading, calls: Sequence[Call], results: Sequence[Observation], text: str
) -> Objection | None:
    """For an answer that the model worded itself. The last of `results` is the one that it rests on."""
    lexicon, basis = reading.lexicon, results[-1]
    if not text.strip() or _MARKUP.search(text):
        return Objection("The answer must be plain sentences.")
    if basis.status != "answered":
        return None  # The skill's own words are given, so the model's cannot turn "unknown" into "no".
    asked_for = {term.name for phrase in arguments_of(calls) for term in lexicon.match(phrase).terms}
    if swapped := [m.text for m in reading.of("missing") if m.terms[0].name not in asked_for]:
        return lacks(lexicon, swapped)
    said = read(text, lexicon)
    observed = [read(result.statement, lexicon) for result in results]
    values = [float(result.value) for result in results if result.unit and isinstance(result.value, int | float)]
    figures = values + [figure for source in (*observed, reading) for m in source.mentions for figure, _ in _figures(m)]
    if wrong := [m.text for m in said.of("time", "number") if not _agrees(m, figures)]:
        return Objection(f"No result gives {quoted(wrong)}. Quote figures as the results give them.")
    known = {term.name for source in (*observed, reading) for mention in source.mentions for term in mention.terms}
    known |= asked_for | {part for result in results for c in result.citations for part in c.label.split(",")}
    if invented := [
        m.text for m in said.of("label", "missing", "unknown") if m.terms and not known & {t.name for t in m.terms}
    ]:
        return Objection(f"No result mentions {quoted(invented)}.")
    if not states(basis, said):
        return Objection(f"The answer must state this result, and start with Yes or No if it is one: {basis.text}")
    return None


def states(result: Observation, said: Reading) -> bool:
    """Whether a text gives the result's value."""
    value, text = result.value, said.question.lower()
    if result.status != "answered":
        return bool(_SAYS_UNKNOWN.search(text))
    if isinstance(value, bool):
        return bool(re.match(r"\W*yes\b" if value else r"\W*no\b", text))
    if not value:
        return bool(re.search(r"\b(?:no|none|not|never|nothing|zero|0|00:00)\b", text))
    if isinstance(value, int | float):
        spelled = result.unit == "count" and value < len(_COUNTS) and re.search(rf"\b(?:{_COUNTS[int(value)]})\b", text)
        return bool(spelled) or any(abs(value - x) <= slack for m in said.mentions for x, slack in _figures(m))
    stems = set(map(stem, words(text)))
    named = {term.name for mention in said.of("label") for term in mention.terms}
    labels = [value] if isinstance(value, str) else value[:6]
    return all(label in named or set(map(stem, words(spoken(label)))) <= stems for label in labels)


def _figures(mention: Mention) -> Iterator[tuple[float, float]]:
    """Each number, or time in seconds, with how far from it the true value may be after rounding."""
    for part in _RANGE.split(mention.text):
        if mention.type == "number" and (found := re.match(r"\d+(?:\.(\d+))?", part)):
            yield float(found[0]), 0.51 * 10 ** -len(found[1] or "")
        elif mention.type == "time" and (amount(part) or ":" in part):
            yield amount(part), 30 if re.search(r"(?:min|minute|hour)s?$", part) else 1


def _agrees(mention: Mention, figures: Sequence[float]) -> bool:
    return all(any(abs(value - figure) <= slack for figure in figures) for value, slack in _figures(mention))
