"""`surgeye perceive`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perception.errors import InputError

if TYPE_CHECKING:
    from perception.frames import Frame

app = typer.Typer()


@app.command()
def perceive(
    media: Annotated[list[Path], typer.Argument(help="Videos or images. Each is analysed on its own.")],
    tasks: Annotated[str, typer.Option(help="Only these, such as detection,phase.")] = "",
    fps: Annotated[float, typer.Option(help="Frames to analyse per second of footage.")] = 1.0,
    min_score: Annotated[float | None, typer.Option(min=0, max=1, help="Replaces thresholds and smoothing.")] = None,
    procedure: Annotated[str | None, typer.Option(help="What the footage shows. Default: the pack's.")] = None,
    pack: Annotated[Path | None, typer.Option(help="A pack's folder. Default: SURGEYE_PACK or the starter.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each frame as a line of JSON.")] = False,
) -> None:
    """Print what the vision models find in each frame. Nothing is stored."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    from perception.frames import perceive_recording
    from perception.media import Recording
    from surgeye.models import make_perceiver
    from surgeye.settings import Settings

    if not 0 < fps <= 120:
        raise InputError(f"--fps must be above 0 and at most 120, not {fps}.")
    perceiver = make_perceiver(Settings(pack=pack))
    names = [name.strip().lower() for name in tasks.split(",") if name.strip()]
    find = partial(perceive_recording, tasks=names, fps=fps, min_score=min_score, procedure=procedure)
    recordings = [Recording.open([path]) for path in media]  # A bad file is reported before any work is done.
    console = Console(stderr=True)
    for path, recording in zip(media, recordings, strict=True):
        with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as bar:
            row = bar.add_task(escape(path.name), total=1)
            for frame in find(
                recording, perceiver, source=path.name, progress=lambda done: bar.update(row, completed=done)
            ):
                bar.stop()
                typer.echo(frame.model_dump_json() if as_json else _line(frame))


def _line(frame: "Frame") -> str:
    found = {
        "phase": [frame.phase.label] if frame.phase else [],
        "detection": [f"{each.label} #{each.track}" if each.track else each.label for each in frame.detection or []],
        "triplet": [f"{each.instrument} {each.verb} {each.target}" for each in frame.triplet or []],
        "event": [each.label for each in frame.event or []],
        "segmentation": [f"{each.label} {each.area:.1%}" for each in frame.segmentation or []],
        **{task: [each.label for each in labels] for task, labels in frame.other.items()},
    }
    listed = " | ".join(f"{task}: {', '.join(labels)}" for task, labels in found.items() if labels)
    summary = f"unusable: {frame.reason}" if frame.status == "unusable" else listed or "nothing found"
    return f"{frame.source} {frame.time:7.2f} s  {summary}"
