"""Runs a pack over a recording, frame by frame, and stores nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING

from perception.evidence import (
    Label,
)
from perception.frame_findings import Frame, frame_of
from perception.manifest import RECOGNISER
from perception.prefetch import ahead
from perception.procedure import Procedure
from perception.procedure_names import typed_procedure
from perception.recognition import recognise_outputs, recognise_recording
from perception.stage import FrameOutput, Perceiver, Picture, TimedOutput
from perception.temporal import glimpses
from perception.temporal.case import Interpreted, to_analyse

if TYPE_CHECKING:
    from perception.media import Recording

_BATCH = 16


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
    names = {task: [label.name for label in labels] for task, labels in manifest.labels.items()}
    needed = {task: manifest.labels[task] for task in to_analyse(tasks, names, min_score)}
    recogniser = (
        None if named or not any(label.procedures for label in chain(*offered.values())) else manifest.recogniser
    )
    if recogniser and recording.duration <= _BATCH and fps == 1:
        # So few frames are recognised in the same pass, which spares running the trunk on them twice.
        analysed = _analyse(recording, perceiver, [*needed, RECOGNISER], fps, progress)
        shown = Procedure.of(None, recognise_outputs(recogniser, [output for _, output in analysed]), None)
    else:
        found = recognise_recording(recogniser, recording, perceiver) if recogniser else None
        shown = Procedure.of(named, found, None if manifest.recogniser else manifest.procedure)
        analysed = _analyse(recording, perceiver, list(_allowed(needed, shown)), fps, progress)

    allowed = _allowed(needed, shown)
    timed = {task: [TimedOutput(p.start, p.end, output.tasks.get(task)) for p, output in analysed] for task in allowed}
    case = Interpreted(manifest, allowed, timed, min_score)
    withheld = [label for task in offered for label in offered[task] if label.name not in allowed.get(task, ())]
    why = shown.why_not(withheld) if withheld else None
    for picture, output in analysed:
        frame = frame_of(source, picture, output, case, [task for task in tasks if task in allowed])
        frame.procedure, frame.withheld = shown.name, why
        yield frame


def _allowed(offered: dict[str, list[Label]], procedure: Procedure) -> dict[str, list[str]]:
    names = {task: [label.name for label in labels if procedure.allows(label)] for task, labels in offered.items()}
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
    slipped = glimpses([(picture.start, picture.end, not output.unusable) for picture, output in analysed])
    return [(each, FrameOutput("amid unusable frames") if each.start in slipped else own) for each, own in analysed]
