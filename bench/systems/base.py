"""What the runner needs from a contestant, and what it keeps of each answer."""

from typing import Any, Literal, Protocol

from pydantic import BaseModel, Field, JsonValue

from bench.questions.question import Posed, Question


class Response(BaseModel):
    status: Literal["answered", "unavailable", "unclear", "failed"] = "answered"
    value: JsonValue = None
    """Seconds, percent, a count, a boolean, a label or a list of labels."""
    text: str = ""
    """The answer in words, or the cause of a failure."""
    model: str | None = None
    """The name that the model answered under, which a server may give differently from the one asked for."""
    prompt_tokens: int = 0
    output_tokens: int = 0
    trace: list[dict[str, Any]] = Field([], exclude=True)
    """Every step that led to the answer. It is stored in a file of its own."""


class System(Protocol):
    """Safe to call from several threads. Nothing but perception may carry over from one question to the next.

    A system that was trained also has `training_operations`, so that a score on those is marked as contaminated.
    """

    @property
    def reads_labels(self) -> bool:
        """True for the oracle alone, which is therefore also asked about cases without footage."""
        ...

    def describe(self) -> dict[str, JsonValue]:
        """The model, the pack and whatever else decides the answers. A run resumes only if these are the same."""
        ...

    def ask(self, posed: Posed) -> Response:
        """An exception counts as a wrong answer, and its message is kept as the cause."""
        ...


class Result(BaseModel):
    question: Question
    response: Response
    right: bool
    seconds: float
    trace: str | None = None
    """The trace's file, relative to the run's folder."""
