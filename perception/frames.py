"""Findings frame by frame, as `surgeye perceive` and the perception API give them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from perception import masks
from perception.evidence import (
    DETECTION,
    EVENT,
    PHASE,
    SEGMENTATION,
    TRIPLET,
    Box,
    Evidence,
    Finding,
    Label,
    Rle,
    Shape,
)
from perception.manifest import RECOGNISER
from perception.prefetch import ahead
from perception.procedure import Procedure
from perception.procedure_names import typed_procedure
from perception.recognition import recognise_outputs, recognise_recording
from perception.stage import FrameOutput, Perceiver, Picture, TimedOutput
from perception.temporal import interpret

if TYPE_CHECKING:
    from perception.media import Recording

_BATCH = 16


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


class Frame(BaseModel):
    """A task that was not run or is unavailable is None, and [] is a confirmed negative."""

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


def perceive_recording(
    recording: "Recording",
    perceiver: Perceiver,
    *,
    source: str,
    tasks: Sequence[str] | None = None,
    fps: float = 1.0,
    min_score: float | None = None,
    procedure: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Iterator[Frame]:
    """Run both stages over a recording. `progress` gets the fraction that has been analysed.

    The first frame comes once the last is analysed, as the temporal stage looks both ways.
    """
    manifest, named = perceiver.manifest, typed_procedure(procedure)
    for task in (tasks := tasks or manifest.tasks):
        manifest.pathways_of(task)
    offered = {task: manifest.labels[task] for task in tasks}
    recogniser = (
        None if named or not any(label.procedures for label in chain(*offered.values())) else manifest.recogniser
    )
    if recogniser and recording.duration <= _BATCH and fps == 1:
        # So few frames are recognised in the same pass, which spares running the trunk on them twice.
        analysed = _analyse(recording, perceiver, [*offered, RECOGNISER], fps, progress)
        shown = Procedure.of(None, recognise_outputs(recogniser, [output for _, output in analysed]), None)
    else:
        found = recognise_recording(recogniser, recording, perceiver) if recogniser else None
        shown = Procedure.of(named, found, None if manifest.recogniser else manifest.procedure)
        analysed = _analyse(recording, perceiver, list(_allowed(offered, shown)), fps, progress)

    timelines, allowed = {}, _allowed(offered, shown)
    for task, names in allowed.items():
        timed = [TimedOutput(picture.start, picture.end, output.tasks.get(task)) for picture, output in analysed]
        timelines[task] = _Timeline(interpret(manifest, task, timed, min_score), names)
    withheld = [label for task in offered for label in offered[task] if label.name not in allowed.get(task, ())]
    why = shown.why_not(withheld) if withheld else None
    for picture, output in analysed:
        frame = _frame(source, picture, output, timelines)
        frame.procedure, frame.withheld = shown.name, why
        yield frame


def _allowed(offered: dict[str, list[Label]], procedure: Procedure) -> dict[str, set[str]]:
    names = {task: {label.name for label in labels if procedure.allows(label)} for task, labels in offered.items()}
    return {task: each for task, each in names.items() if each}


def _analyse(
    recording: "Recording",
    perceiver: Perceiver,
    tasks: Sequence[str],
    fps: float,
    progress: Callable[[float], None] | None,
) -> list[tuple[Picture, FrameOutput]]:
    analysed: list[tuple[Picture, FrameOutput]] = []
    pictures = recording.pictures(fps)
    for batch in ahead(iter(lambda: list(islice(pictures, _BATCH)), [])):
        outputs = iter(perceiver.perceive([each.image for each in batch if each.image is not None], tasks))
        for picture in batch:
            output = FrameOutput(unusable="damaged") if picture.image is None else next(outputs)
            analysed.append((replace(picture, image=None), output))
        if progress:
            progress(min(batch[-1].end / recording.duration, 1.0))
    return analysed


class _Timeline:
    """One task's evidence, looked up by time."""

    def __init__(self, evidence: Evidence, labels: set[str]) -> None:
        self.labels = labels
        self.columns = {label.name: column for each in evidence.labels.values() for column, label in enumerate(each)}
        self.shapes: dict[float, list[Shape]] = defaultdict(list)
        self.episodes: dict[str, list[Finding]] = defaultdict(list)
        for shape in evidence.shapes:
            if shape.label in labels:
                self.shapes[shape.start].append(shape)
        for finding in sorted(evidence.findings, key=lambda finding: finding.start):
            if finding.label in labels:
                self.episodes[finding.label].append(finding)

    def at(self, time: float, scores: Sequence[float] | None) -> list[Scored]:
        """The labels that are present, best first, with the frame's own `scores` or else their episodes'."""
        found = []
        for label, episodes in self.episodes.items():
            index = bisect_right(episodes, time, key=lambda episode: episode.start) - 1
            if index >= 0 and time < episodes[index].end:
                score = scores[self.columns[label]] if scores else episodes[index].score
                found.append(Scored(label=label, score=score))
        return sorted(found, key=lambda each: -each.score)


def _frame(source: str, picture: Picture, output: FrameOutput, timelines: dict[str, _Timeline]) -> Frame:
    frame = Frame(source=source, time=picture.start, width=picture.width, height=picture.height, status="ok")
    if output.unusable:
        return frame.model_copy(update={"status": "unusable", "reason": output.unusable})
    for task, timeline in timelines.items():
        found = timeline.at((picture.start + picture.end) / 2, None if task == PHASE else output.tasks[task].scores)
        if task == DETECTION:
            frame.detection = [
                Detection(label=shape.label, score=shape.score, box=shape.box, track=shape.track)
                for shape in timeline.shapes[picture.start]
            ]
        elif task == SEGMENTATION:
            frame.segmentation = [
                Segment(label=each.label, area=each.area, mask=masks.resize(each.mask, picture.height, picture.width))
                for each in output.tasks[task].masks
                if each.label in timeline.labels
            ]
        elif task == TRIPLET:
            frame.triplet = [_triplet(each) for each in found]
        elif task == EVENT:
            frame.event = found
        elif task == PHASE:
            frame.phase = found[0] if found else None
        else:
            frame.other[task] = found
    return frame


def _triplet(found: Scored) -> Triplet:
    instrument, verb, target = found.label.split(",")
    return Triplet(instrument=instrument, verb=verb, target=target, score=found.score)
