"""A suite is a family of questions with its own rules for grading."""

from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Protocol

from pydantic import JsonValue

from bench.questions.question import SUITE, Question
from bench.systems.base import Response, Result

SUITES = {SUITE: "bench.rules", "surgvlm": "bench.vlm.arena.suite"}
"""By a question's `suite`, the module (or `module:object`) that is its `Suite`. Each is imported when needed."""


class Suite(Protocol):
    def grade(self, question: Question, response: Response) -> bool: ...

    def metrics(self, results: Iterable[Result]) -> dict[str, JsonValue]:
        """Scores other than accuracy, from one pass over a run's results, failures included."""
        ...


def suite_named(name: str) -> Suite:
    return resolve_name(SUITES[name])
