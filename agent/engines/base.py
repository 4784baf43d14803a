"""What the graph and a language model say to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from agent.mentions import Reading
from skills.observation import Value


@dataclass(frozen=True)
class Call:
    skill: str
    arguments: dict[str, Any]
    """`$n` in a value stands for the result of the question's nth call."""


@dataclass(frozen=True)
class Turn:
    """An earlier question of the conversation."""

    question: str
    calls: Sequence[Call]
    answer: str
    value: Value | None


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    prefill_seconds: float | None = None


@dataclass(frozen=True)
class Reply:
    """Calls to make, or the text of an answer, or the reason why the model's output was neither."""

    calls: Sequence[Call] = ()
    text: str | None = None
    problem: str | None = None
    prompt: Any = None
    raw: str = ""
    """The prompt and the output, for the trace."""
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True)
class Exchange:
    """A reply and what came of it: a result for each of its calls, or why it was rejected."""

    reply: Reply
    results: Sequence[str] = ()
    feedback: str | None = None


@dataclass(frozen=True)
class Request:
    reading: Reading
    history: Sequence[Turn]
    exchanges: Sequence[Exchange]
    duration: float
    now: float
    final: bool = False
    """The model must answer now, and is offered no skills."""


class Engine(Protocol):
    """A frozen language model. Safe to call from several threads."""

    @property
    def name(self) -> str: ...

    @property
    def plans(self) -> bool:
        """True if each reply is a whole plan in the question's own words, whose last result is the answer.

        False if the model calls skills step by step, and then words the answer itself.
        """
        ...

    def reply(self, request: Request) -> Reply: ...

    def complete(self, prompt: str, schema: dict[str, Any]) -> Reply:
        """The model alone, without skills, for the benchmark's baselines. The text is JSON of this schema."""
        ...
