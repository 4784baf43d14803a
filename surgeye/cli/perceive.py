"""`surgeye perceive`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perception.errors import InputError
from surgeye.cli.options import PERCEPTION, Json, Procedure, progress_bar, with_settings

if TYPE_CHECKING:
    from perception.frame_findings import Found, Frame
    from surgeye.settings import Settings

app = typer.Typer()


@app.command()
@with_settings(*PERCEPTION)
def perceive(
    settings: "Settings",
    media: Annotated[list[Path], typer.Argument(help="Videos or images. Each is analysed on its own.")],
    tasks: Annotated[str, typer.Option(help="Only these, such as detection,phase.")] = "",
    fps: Annotated[float, typer.Option(help="Frames to analyse per second of footage.")] = 1.0,
    min_score: Annotated[float | None, typer.Option(min=0, max=1, help="Replaces thresholds and smoothing.")] = None,
    procedure: Procedure = None,
    as_json: Json = False,
) -> None:
    """Print what the vision models find in each frame. Nothing is stored."""
    from perception.frames import perceive_recording
    from perception.media import Recording
    from surgeye.models import make_perceiver

    if not 0 < fps <= 120:
        raise InputError(f"--fps must be above 0 and at most 120, not {fps}.")
    perceiver = make_perceiver(settings)
    names = [name.strip().lower() for name in tasks.split(",") if name.strip()]
    find = partial(perceive_recording, tasks=names, fps=fps, min_score=min_score, procedure=procedure)
    recordings = [Recording.open([path]) for path in media]  # A bad file is reported before any work is done.
    for path, recording in zip(media, recordings, strict=True):
        with progress_bar(path.name) as progress:
            for number, frame in enumerate(find(recording, perceiver, source=path.name, progress=progress)):
                if frame.withheld and not number:
                    typer.echo(f"{path.name}: {frame.withheld} See --procedure.", err=True)
                typer.echo(frame.model_dump_json() if as_json else _line(frame))


def _line(frame: "Frame") -> str:
    from perception.frame_findings import Found

    lists = {task: getattr(frame, task) or [] for task in ("detection", "triplet", "event", "segmentation")}
    present = _listed(Found(**lists, phase=[frame.phase] if frame.phase else [], other=frame.other))
    parts = [*present, *(f"unsure {part}" for part in _listed(frame.unsure))]
    nothing = "labels unavailable" if frame.withheld else "nothing found"
    summary = f"unusable: {frame.reason}" if frame.status == "unusable" else " | ".join(parts) or nothing
    return f"{frame.source} {frame.time:7.2f} s  {summary}"


def _listed(found: "Found") -> list[str]:
    by_task = {
        "phase": [each.label for each in found.phase],
        "detection": [f"{each.label} #{each.track}" if each.track else each.label for each in found.detection],
        "triplet": [f"{each.instrument} {each.verb} {each.target}" for each in found.triplet],
        "event": [each.label for each in found.event],
        "segmentation": [f"{each.label} {each.area:.1%}" for each in found.segmentation],
        **{task: [each.label for each in labels] for task, labels in found.other.items()},
    }
    return [f"{task}: {', '.join(labels)}" for task, labels in by_task.items() if labels]
