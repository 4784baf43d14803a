"""Which procedure a recording shows, how that is known, and so which of a pack's labels may be used for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from perception.evidence import Label
from perception.procedure_names import same_procedure
from perception.vocabulary import title

Verdict = Literal["recognised", "other", "unsure", "pending"]


@dataclass(frozen=True, slots=True)
class Recognition:
    """What a recogniser made of a whole recording."""

    procedure: str
    """The one that it looks for."""
    verdict: Verdict = "pending"
    frames: int = 0
    """How many usable frames the verdict rests on."""
    recogniser: str = ""
    """The identity of the recogniser that gave the verdict."""


@dataclass(frozen=True, slots=True)
class Procedure:
    name: str | None
    basis: Literal["named", "assumed"] | Verdict
    note: str | None = None
    """Why there is no name."""

    @classmethod
    def of(cls, named: str | None, recognition: Recognition | None, assumed: str | None) -> Self:
        """A person's word comes first, then a recogniser's, and last the procedure of a pack that has none."""
        if named:
            return cls(named, "named")
        if recognition and recognition.verdict == "recognised":
            return cls(recognition.procedure, "recognised")
        # Not being one procedure says nothing against a later pack's other one.
        if recognition and same_procedure(assumed or recognition.procedure, recognition.procedure):
            return cls(None, recognition.verdict, _doubt(recognition))
        return cls(assumed, "assumed")

    def allows(self, label: Label) -> bool:
        if self.basis == "assumed" or not label.procedures:
            return True
        return self.name is not None and label.holds_for(self.name)

    def is_like(self, other: "Procedure") -> bool:
        """Two recordings that could not be recognised need not show the same procedure."""
        if self.name and other.name:
            return same_procedure(self.name, other.name)
        return self == other and self.basis == "assumed"

    def why_not(self, labels: Iterable[Label]) -> str:
        """Why these labels, which it does not allow, are unavailable."""
        own = " or ".join(sorted({title(procedure) for label in labels for procedure in label.procedures}))
        if self.name is None:
            return (
                f"{self.note}, so labels that hold only for {own} are unavailable. If it is {own}, name the procedure."
            )
        how = "The procedure is named" if self.basis == "named" else "The footage was recognised as"
        return f"{how} {title(self.name)}, so labels that hold only for {own} are unavailable."


def _doubt(recognition: Recognition) -> str:
    sought = title(recognition.procedure)
    if recognition.verdict == "pending":
        return f"The footage has not been checked for {sought} yet"
    if recognition.verdict == "other":
        return f"The footage looks like a procedure other than {sought}"
    if not recognition.frames:
        return "The procedure cannot be recognised, as no frame that was checked shows a usable surgical field"
    return f"The footage does not show clearly whether this is {sought}"
