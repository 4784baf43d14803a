"""A benchmark question: what a system is shown, and what only the grader knows."""

from pathlib import PurePosixPath
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

DIMENSIONS = ("MSR", "BER", "SQR", "PTR")
SUITE = "surgeye"

Set = Literal["main", "unavailable", "compose"]


class Scene(BaseModel):
    """What a question is about: one labelled picture if `frame` is set, and otherwise a whole operation."""

    model_config = ConfigDict(allow_inf_nan=False)

    dataset: str = Field(min_length=1)
    video: str = Field(min_length=1)
    operation: str | None = None
    """The same whichever dataset the video came from, such as `cholec80/video73`."""
    procedure: str | None = None
    frame: int | None = Field(None, ge=0)
    """The picture's place among the video's samples."""
    media: str | None = None
    """The image or recording, relative to the data folder. None where there are only labels."""
    at: float | None = Field(None, ge=0)
    """The question's "now" in a recording."""
    window: tuple[float, float] | None = None
    """The part of a recording that the question's words name. None for a moment, or for all of it."""

    @field_validator("media")
    @classmethod
    def _inside_the_data_folder(cls, media: str | None) -> str | None:
        if media and (PurePosixPath(media).is_absolute() or ".." in PurePosixPath(media).parts):
            raise ValueError("it must be a path inside the data folder")
        return media

    @property
    def sample(self) -> tuple[str, str, int]:
        """Questions with the same sample share one analysis."""
        return self.dataset, self.video, -1 if self.frame is None else self.frame


class Posed(Scene):
    """All that a system is told."""

    id: str = Field(min_length=1, max_length=200)
    suite: str = SUITE
    question: str = Field(min_length=1, max_length=4000)
    """A sentence that stands alone, without the options."""
    options: list[str] | None = None
    type: str = ""
    """The form of the answer: boolean, label, count, percent or seconds. Other suites add their own."""
    may_decline: bool = False
    """Whether a system that would otherwise be made to guess is offered "unavailable"."""


class Question(Posed):
    dimension: str
    set: Set
    footage: bool = Field(strict=True)
    answer: JsonValue
    """Null when the right answer is that the evidence is unavailable."""
    tolerance: float = Field(0, ge=0)
    task: str = "other"
    kind: str = "other"
    proof: dict[str, Any] = {}
    """The labels that the answer follows from."""
    split: str | None = None
    seed: int | None = None

    @model_validator(mode="after")
    def _can_be_graded(self) -> Self:
        if self.suite != SUITE:
            return self
        if self.dimension not in DIMENSIONS:
            raise ValueError(f"dimension must be one of {', '.join(DIMENSIONS)}")
        if self.footage and not self.media:
            raise ValueError("a question with footage must name its media")
        if (self.answer is None) != (self.set == "unavailable"):
            raise ValueError("answer must be null in the set `unavailable`, and only there")
        forms = _FORMS.get(type(self.answer), ())
        self.type = self.type or next(iter(forms), "")
        if self.type not in forms:
            raise ValueError(f"the answer {self.answer!r} is not a {self.type or 'boolean, number or label'}")
        if self.options and self.answer is not None and self.answer not in self.options:
            raise ValueError("the answer is not among the options")
        return self

    def posed(self) -> Posed:
        return Posed(**{name: getattr(self, name) for name in Posed.model_fields})


_FORMS: dict[type, tuple[str, ...]] = {
    bool: ("boolean",),
    str: ("label",),
    int: ("count", "seconds", "percent"),
    float: ("seconds", "percent"),
    type(None): ("boolean", "label", "count", "seconds", "percent"),
}
