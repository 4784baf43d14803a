"""What a query gives back."""

from dataclasses import dataclass, field
from typing import Literal

from perception.evidence import Interval
from skills.provider import Served
from skills.types import Unit

Status = Literal["answered", "unavailable", "unclear"]
Value = bool | int | float | str | list[str]
RowStatus = Literal["answered", "unavailable", "absent", "left_out"]
"""A case is `absent` if what was to be measured did not occur in it, and `left_out` if it was not asked."""


@dataclass(frozen=True)
class Choice:
    """One way to read a question, in words and as a query."""

    reading: str
    query: str


@dataclass(frozen=True, slots=True)
class CaseInterval(Interval):
    """A citation in an answer across cases."""

    case_id: str = field(kw_only=True)


@dataclass(frozen=True, slots=True)
class Row:
    """How one case took part in an answer across cases."""

    case_id: str
    name: str
    status: RowStatus
    value: Value | None = None
    unit: Unit | None = None
    bounds: tuple[int | float, int | float] | None = None
    at: int | float | None = None
    """The moment to open the case at."""
    note: str | None = None
    """Why it has no value."""
    whole: bool = True
    """Whether it is a whole operation."""
    group: str | None = None


@dataclass(frozen=True)
class GroupRow:
    """The figure for the cases that share a detail's value."""

    name: str
    cases: int
    value: int | float
    unit: Unit | None
    bounds: tuple[int | float, int | float] | None


@dataclass(frozen=True)
class Outcome:
    """A short statement of what was measured, and its result. Its size does not grow with the recording."""

    text: str
    status: Status = "answered"
    value: Value | None = None
    unit: Unit | None = None
    bounds: tuple[float, float] | None = None
    citations: list[Interval] = field(default_factory=list)
    query: str | None = None
    reading: str = ""
    """The query in words."""
    choices: list[Choice] = field(default_factory=list)
    served: Served = "memory"
    table: list[Row] | None = None
    groups: list[GroupRow] | None = None

    @classmethod
    def asking(cls, choices: list[Choice]) -> "Outcome":
        if not choices:
            return cls(
                "I could not work out what to measure. Could you ask it another way, one thing at a time?", "unclear"
            )
        numbered = (f"{number}. {choice.reading}" for number, choice in enumerate(choices, 1))
        lead = "Which of these do you mean?" if len(choices) > 1 else "Do you mean this?"
        return cls("\n".join([lead, *numbered]), "unclear", choices=choices)
