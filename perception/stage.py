"""What goes into and comes out of the per-frame stage, in process or over HTTP."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from perception.evidence import Box, Rle

if TYPE_CHECKING:
    from perception.manifest import Manifest

Image = NDArray[np.uint8]
"""Upright RGB with square pixels, height x width x 3."""


@dataclass(frozen=True, slots=True)
class Picture:
    """One decoded sample of a recording, which stands for `[start, end)`."""

    start: float
    end: float
    width: int
    height: int
    """The size that a player shows; `image` may be scaled down from it."""
    image: Image | None
    """None where the recording is damaged."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A box before thresholds, smoothing and tracking."""

    label: str
    score: float
    box: Box


@dataclass(frozen=True, slots=True)
class Region:
    """A mask, with its bounding box and its fraction of the endoscope's content."""

    label: str
    score: float
    box: Box
    area: float
    mask: Rle


@dataclass(frozen=True, slots=True)
class TaskOutput:
    """One task's view of one frame. It depends on that frame alone."""

    scores: list[float] = field(default_factory=list)
    """Whatever the task's temporal stage reads: a short vector."""
    boxes: list[Candidate] = field(default_factory=list)
    masks: list[Region] = field(default_factory=list)
    """Final as they are. The temporal stage does not get them, so its memory stays small."""


@dataclass(frozen=True, slots=True)
class FrameOutput:
    """The per-frame stage's result. An unusable frame has a reason and no task outputs."""

    unusable: str | None = None
    tasks: dict[str, TaskOutput] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class TimedOutput:
    """A task's output for the sample `[start, end)`: the temporal stage's input. None if unusable."""

    start: float
    end: float
    output: TaskOutput | None


class Perceiver(Protocol):
    """The per-frame stage. Safe to call from several threads."""

    @property
    def manifest(self) -> "Manifest": ...

    @property
    def device_name(self) -> str:
        """Where the network runs, such as `cpu` or `cuda:0 (NVIDIA L4)`."""

    def perceive(self, images: Sequence[Image], tasks: Sequence[str]) -> list[FrameOutput]: ...
