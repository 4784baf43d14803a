"""Scores the agent alone, on freely worded questions about cases imported from labels."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Protocol

from pydantic import BaseModel, Field

from agent.answer import Answer
from bench.grading import AnswerType, is_right
from bench.jsonl import read_lines
from perception.errors import InputError
from skills.outcome import Value


class Conversation(BaseModel):
    """The last of `turns` is scored."""

    dataset: str
    video: str = ""
    library: str | None = None
    """In place of a video: a spreadsheet beside the file, with the videos to ask about and their details."""
    kind: str = "other"
    turns: list[str] = Field(min_length=1)
    type: AnswerType
    value: Value | None = None


class Outcome(BaseModel):
    line: int
    conversation: Conversation
    answer: Answer
    right: bool
    seconds: float


class Report(BaseModel):
    """Shares are in percent."""

    n: int
    accuracy: float
    wrong_but_answered: float
    median_seconds: float
    slowest_seconds: float
    by_kind: dict[str, float]
    misses: list[Outcome]


class Product(Protocol):
    def case_for(self, dataset: str, video: str) -> str:
        """The id of a case made from these labels."""
        ...

    def library_for(self, dataset: str, details: Path) -> str:
        """What to ask about in place of a case's id, for a library of only the videos in this spreadsheet."""
        ...

    def ask(self, case_id: str, question: str, conversation_id: str | None) -> Answer: ...


def score_conversations(path: Path, product: Product, progress: Callable[[float], None] = lambda done: None) -> Report:
    """The whole file is checked, and its cases imported, before the first question is asked."""
    rows = list(read_lines(path, Conversation))
    if not rows:
        raise InputError(f"{path} has no questions.")
    cases = {
        (dataset, video, library): product.library_for(dataset, path.parent / library)
        if library
        else product.case_for(dataset, video)
        for dataset, video, library in dict.fromkeys((row.dataset, row.video, row.library) for _, row in rows)
    }
    outcomes = []
    for line, row in rows:
        conversation_id = None
        for question in row.turns:
            started = perf_counter()
            answer = product.ask(cases[row.dataset, row.video, row.library], question, conversation_id)
            conversation_id = answer.conversation_id
        right = is_right(row.type, row.value, answer.status, answer.value)
        outcomes.append(
            Outcome(line=line, conversation=row, answer=answer, right=right, seconds=perf_counter() - started)
        )
        progress(len(outcomes) / len(rows))
    return _report(outcomes)


def _report(outcomes: Sequence[Outcome]) -> Report:
    kinds = defaultdict(list)
    for outcome in outcomes:
        kinds[outcome.conversation.kind].append(outcome.right)
    return Report(
        n=len(outcomes),
        accuracy=percent([outcome.right for outcome in outcomes]),
        wrong_but_answered=percent([not o.right and o.answer.status == "answered" for o in outcomes]),
        median_seconds=round(median(outcome.seconds for outcome in outcomes), 2),
        slowest_seconds=round(max(outcome.seconds for outcome in outcomes), 2),
        by_kind={kind: percent(rights) for kind, rights in kinds.items()},
        misses=[outcome for outcome in outcomes if not outcome.right],
    )


def percent(flags: Sequence[bool]) -> float:
    return round(100 * sum(flags) / len(flags), 1)
