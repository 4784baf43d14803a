"""A drafted note, and its two forms: plain text to paste, and a page to print."""

from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel, Field, computed_field

from perception.evidence import Interval
from perception.spans import clock
from skills.outcome import Status
from skills.phrasing import counted, listed, spoken
from surgeye.exports.provenance import Provenance

_PAGES = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
_CITED = 4

CAUTION = (
    "This is a draft for the surgeon to check and complete. Its findings come from the video alone and can be wrong, "
    "and text without a reference is the template's own. SurgEye is for research and review, not a medical device."
)


class Piece(BaseModel):
    kind: Literal["wording", "value", "blank"]
    text: str = Field(description="For a blank, what belongs there or why it is empty.")

    def __str__(self) -> str:
        return f"[____ {self.text}".rstrip() + "]" if self.kind == "blank" else self.text


class Ground(BaseModel):
    """An answer or a detail that a sentence rests on."""

    answer: str
    status: Status = "answered"
    query: str | None = Field(None, description="Null for a detail of the case.")
    citations: list[Interval] = []

    @property
    def cited(self) -> str:
        places = (
            f"{'unsure: ' * each.unsure}{spoken(each.label)} {clock(each.start)} to {clock(each.end)}"
            for each in self.citations
        )
        sources = ", ".join(dict.fromkeys(each.source for each in self.citations))
        return f"{listed(list(places), limit=_CITED)} ({sources})" if sources else ""


class Sentence(BaseModel):
    pieces: list[Piece]
    is_heading: bool
    reference: int | None = Field(description="Its number in the list of evidence. Null if it has none.")
    evidence: list[Ground]


class OperativeNote(BaseModel):
    case_id: str
    case_name: str
    template: str | None = Field(description="Its name. Null for a template that was given as text.")
    sentences: list[Sentence]
    provenance: Provenance

    @computed_field  # type: ignore[prop-decorator]
    @property
    def blanks(self) -> int:
        return sum(piece.kind == "blank" for sentence in self.sentences for piece in sentence.pieces)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        lines = ["DRAFT OPERATIVE NOTE", f"{self.case_name} (case {self.case_id})", CAUTION]
        for index, sentence in enumerate(self.sentences):
            lines += [""] * (sentence.is_heading or not index)
            lines.append("".join(map(str, sentence.pieces)) + f" [{sentence.reference}]" * bool(sentence.reference))
        lines += ["", "Evidence"] * any(sentence.reference for sentence in self.sentences)
        for sentence in self.sentences:
            for index, ground in enumerate(sentence.evidence):
                lines.append(f"{'' if index else f'[{sentence.reference}]':5}{' '.join(ground.answer.split())}")
                notes = {"Query": ground.query, "Cites": ground.cited}
                lines += [f"{'':7}{label}: {note}" for label, note in notes.items() if note]
        return "\n".join([*lines, "", f"Made by {self.provenance}.", ""])

    @property
    def html(self) -> str:
        return _PAGES.get_template("note.html").render(note=self, caution=CAUTION, counted=counted)

    def file_name(self, suffix: str) -> str:
        return f"surgeye-{self.case_id}-operative-note{suffix}"
