"""How SurgEye-Bench grades a value. The rules are the same for every system."""

from collections.abc import Iterable

from pydantic import JsonValue

from bench.questions.question import Question
from bench.systems.base import Response, Result
from perception.vocabulary import canonical


def grade(question: Question, response: Response) -> bool:
    expected, value = question.answer, response.value
    if expected is None:
        return response.status == "unavailable"
    if response.status != "answered" or isinstance(value, bool) != isinstance(expected, bool):
        return False
    if isinstance(expected, str):
        named = {canonical(item) for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)}
        if question.options:
            # The other options are known to be false. Labels beyond them were not asked about.
            named &= set(map(canonical, question.options))
        return named == {canonical(expected)}
    if isinstance(expected, int | float) and isinstance(value, int | float):
        return abs(value - expected) <= question.tolerance + 1e-9
    return False


def metrics(results: Iterable[Result]) -> dict[str, JsonValue]:
    """This suite has only accuracy, which every run reports."""
    return {}
