"""What one frame shows, as `surgeye perceive` and the perception API give it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from perception import masks
from perception.evidence import DETECTION, EVENT, PHASE, SEGMENTATION, TRIPLET, Box, Rle
from perception.stage import FrameOutput, Picture
from perception.temporal.case import Interpreted


class Scored(BaseModel):
    label: str
    score: float


class Detection(Scored):
    box: Box
    track: int | None


class Segment(BaseModel):
    label: str
    area: float
    mask: Rle


class Triplet(BaseModel):
    instrument: str
    verb: str
    target: str
    score: float


class Found(BaseModel):
    """What one band holds."""

    detection: list[Detection] = []
    segmentation: list[Segment] = []
    triplet: list[Triplet] = []
    event: list[Scored] = []
    phase: list[Scored] = []
    other: dict[str, list[Scored]] = {}


class Frame(BaseModel):
    """A task lists what is present. It is None if it was not run or is unavailable."""

    source: str
    time: float
    width: int
    height: int
    status: Literal["ok", "unusable"]
    reason: str | None = None
    """Why the frame is unusable."""
    procedure: str | None = None
    """What the recording is named, recognised or assumed to show."""
    withheld: str | None = None
    """Why labels that hold only for some procedure are left out."""
    detection: list[Detection] | None = None
    segmentation: list[Segment] | None = None
    triplet: list[Triplet] | None = None
    event: list[Scored] | None = None
    phase: Scored | None = None
    other: dict[str, list[Scored]] = {}
    """The labels of a pack's further tasks, by task."""
    unsure: Found = Found()
    """What may be there as well."""


def frame_of(source: str, picture: Picture, output: FrameOutput, case: Interpreted, tasks: Sequence[str]) -> Frame:
    frame = Frame(source=source, time=picture.start, width=picture.width, height=picture.height, status="ok")
    if output.unusable:
        return frame.model_copy(update={"status": "unusable", "reason": output.unusable})
    present, frame.unsure = (_found(picture, output, case, tasks, unsure) for unsure in (False, True))
    lists = {task: getattr(present, task) for task in (DETECTION, SEGMENTATION, TRIPLET, EVENT) if task in tasks}
    return frame.model_copy(update={**lists, PHASE: next(iter(present.phase), None), "other": present.other})


def _found(picture: Picture, output: FrameOutput, case: Interpreted, tasks: Sequence[str], unsure: bool) -> Found:
    found, middle = Found(), (picture.start + picture.end) / 2
    for task in tasks:
        present = [label for label in case.known[task] if middle in case.bands(task, label).present]
        doubtful = [label for label in case.known[task] if middle in case.bands(task, label).unsure]
        labels = doubtful if unsure else present
        if task == DETECTION:
            found.detection = [
                Detection(label=box.label, score=box.score, box=box.box, track=box.track)
                for box in case.boxes[task, picture.start]
                if (box.unsure == unsure if box.label in present else box.label in labels)
            ]
        elif task == SEGMENTATION:
            found.segmentation = [
                Segment(label=each.label, area=each.area, mask=masks.resize(each.mask, picture.height, picture.width))
                for each in output.tasks[task].masks
                if each.label in labels
            ]
        else:
            scored = (Scored(label=label, score=case.score(task, label, middle, output)) for label in labels)
            best_first = sorted(scored, key=lambda each: -each.score)
            if task in (EVENT, PHASE, TRIPLET):
                setattr(found, task, list(map(_triplet, best_first)) if task == TRIPLET else best_first)
            else:
                found.other[task] = best_first
    return found


def _triplet(found: Scored) -> Triplet:
    instrument, verb, target = found.label.split(",")
    return Triplet(instrument=instrument, verb=verb, target=target, score=found.score)
