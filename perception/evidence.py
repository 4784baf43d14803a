"""What a source of evidence, be it a pack, a label file or a correction, says about a recording.

Times are seconds from the first frame, and spans are half-open.
"""

from dataclasses import dataclass, field
from typing import Literal

from typing_extensions import TypedDict

from perception.procedure_names import same_procedure

SEGMENTATION, DETECTION, TRIPLET, EVENT, PHASE = "segmentation", "detection", "triplet", "event", "phase"
CVS = "cvs"
"""The task for the criteria of the critical view of safety."""

Box = tuple[float, float, float, float]
"""x1, y1, x2, y2 as fractions of the displayed frame."""

CoverageState = Literal["seen", "unusable", "failed"]


class Rle(TypedDict):
    """A COCO run-length mask over the whole displayed frame; `size` is its [height, width]."""

    size: list[int]
    counts: str


@dataclass(frozen=True, slots=True)
class Label:
    """Something that a source can recognise. A triplet's name is `instrument,verb,target`."""

    name: str
    procedures: tuple[str, ...] = ()
    """The procedures that it holds for; empty means any."""
    validated: bool = True
    """False if held-out operations did not show that a model can be believed. Its sightings are then only unsure."""
    rules_out: bool | None = None
    """Whether it is absent where the source does not find it. Without calibration, that follows `validated`."""
    spread: float = 0.0
    """A model's shape has this times its doubt as its `margin`."""

    @property
    def can_be_absent(self) -> bool:
        return self.validated if self.rules_out is None else self.rules_out

    def holds_for(self, procedure: str | None) -> bool:
        return (
            procedure is None or not self.procedures or any(same_procedure(procedure, own) for own in self.procedures)
        )


@dataclass(frozen=True, slots=True)
class Finding:
    """A label that is present throughout a span, or if `unsure`, may be."""

    task: str
    label: str
    start: float
    end: float
    score: float = 1.0
    unsure: bool = False


@dataclass(frozen=True, slots=True)
class Coverage:
    """A span that a source looked at. Only a `seen` span can confirm that a label is absent."""

    task: str
    start: float
    end: float
    state: CoverageState = "seen"
    label: str | None = None
    """Limits the claim to one label; None means all of the source's labels for the task."""


@dataclass(frozen=True, slots=True)
class Shape:
    """Where one thing is in the picture, during one sample."""

    task: str
    label: str
    start: float
    end: float
    box: Box
    score: float = 1.0
    track: int | None = None
    mask: Rle | None = None
    area: float | None = None
    """A mask's fraction of the endoscope's content, without the black margins."""
    unsure: bool = False
    """A further box of a label that may not be a further instrument."""
    margin: float = 0.0
    """The error that nine in ten such shapes stay within: in the logarithm of a mask's area, or in either coordinate
    of a box's centre. It is worked out when a shape is read."""


@dataclass(slots=True)
class Evidence:
    """Everything from one source: what it can recognise, where it looked and what it found."""

    labels: dict[str, list[Label]] = field(default_factory=dict)
    coverage: list[Coverage] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Interval:
    """An episode on a case's timeline, with the source that vouches for it. Answers cite these."""

    task: str
    label: str
    start: float
    end: float
    source: str
    unsure: bool = False
    """It is a place to look: the source neither asserts the label there nor rules it out."""
