"""What the loop and a language model say to each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from agent.deadline import Deadline
from skills.lexicon import Lexicon


@dataclass(frozen=True)
class Turn:
    """An earlier question of the conversation."""

    question: str
    query: str | None
    answer: str


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    prefill_seconds: float | None = None


@dataclass(frozen=True)
class Candidate:
    query: str
    probability: float = 1.0


@dataclass(frozen=True)
class Reply:
    queries: Sequence[Candidate] = ()
    is_final: bool = True
    """Final queries are rival readings of the question. The others are steps, whose results the model wants to see."""
    text: str | None = None
    """The model's own words, which decide nothing."""
    problem: str | None = None
    prompt: Any = None
    raw: str = ""
    """The prompt and the output, for the trace."""
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True)
class Exchange:
    """A reply, and what the model is told of it: a line for each query, or one line if it had none."""

    reply: Reply
    results: Sequence[str]


@dataclass(frozen=True)
class Request:
    question: str
    lexicon: Lexicon
    history: Sequence[Turn] = ()
    exchanges: Sequence[Exchange] = ()
    earlier: Mapping[str, str] = field(default_factory=dict)
    """The queries that names such as `that` stand for."""
    deadline: Deadline = field(default_factory=Deadline)
    is_still: bool = False
    details: Mapping[str, Sequence[str | float]] | None = None
    """Only for a question across cases: the values that each of their details has."""


@dataclass(frozen=True)
class Readiness:
    state: Literal["ready", "preparing", "failed"] = "ready"
    detail: str = ""
    """The step of the set-up that is under way, or why it failed."""
    progress: float = 1.0
    """Of that step, from 0 to 1."""


class Engine(Protocol):
    """A frozen language model. Safe to call from several threads."""

    @property
    def name(self) -> str: ...

    @property
    def readiness(self) -> Readiness: ...

    def prepare(self) -> None:
        """Start any set-up, without waiting for it. A reply waits for it, and starts it if need be."""
        ...

    def reply(self, request: Request) -> Reply: ...

    def read_back(self, request: Request, queries: Sequence[str]) -> list[float]:
        """For each of a reply's rival queries, the log-probability that it would be asked in the question's words."""
        ...

    def complete(self, prompt: str, schema: dict[str, Any]) -> Reply:
        """The model alone, without queries, for the benchmark's baselines. The text is JSON of this schema."""
        ...
