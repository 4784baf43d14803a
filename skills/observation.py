"""What a skill gives back."""

from dataclasses import dataclass, field, replace
from typing import Literal

from perception.evidence import Interval
from skills.provider import Served

Status = Literal["answered", "unavailable", "unclear"]
Unit = Literal["seconds", "percent", "count"]
Value = bool | int | float | str | list[str]

MAX_CITATIONS = 24


@dataclass(frozen=True)
class Observation:
    """A short statement of what was measured, and its result. Its size does not grow with the recording."""

    text: str
    value: Value | None = None
    unit: Unit | None = None
    status: Status = "answered"
    citations: list[Interval] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    moment: float | None = None
    """For a value that is a point in time: an instant at which the thing is present."""
    served: Served = "memory"

    @property
    def statement(self) -> str:
        return " ".join([self.text, *self.caveats])

    def as_verdict(self, holds: bool) -> "Observation":
        """A yes or a no, with this as its reason."""
        return replace(self, text=f"{'Yes' if holds else 'No'}. {self.text}", value=holds, unit=None)


class UnanswerableError(Exception):
    """Ends a skill early. The message is for the person who asked."""

    status: Status


class UnavailableError(UnanswerableError):
    """The evidence neither confirms nor rules out what was asked."""

    status = "unavailable"


class UnclearError(UnanswerableError):
    """The request could mean several things. The message asks which."""

    status = "unclear"
