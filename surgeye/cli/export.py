"""`surgeye export` and `surgeye clip`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from perception.errors import InputError
from surgeye.cli.options import PERCEPTION, STORE, with_settings

if TYPE_CHECKING:
    from surgeye.settings import Settings

app = typer.Typer()

Out = Annotated[Path | None, typer.Option(help="A file or a folder. Default: here, named after the case.")]


@app.command()
@with_settings(*STORE, *PERCEPTION)
def export(
    settings: "Settings",
    case: str,
    format_: Annotated[
        Literal["report", "csv", "unsure", "json", "vtt", "coco", "coco-pictures", "corrections"],
        typer.Option("--format", case_sensitive=False),
    ] = "report",
    out: Out = None,
) -> None:
    """Write a case's report, timeline, unsure spans, chapters, boxes and masks, or corrections to a file."""
    from surgeye.exports.clip import CAUTION
    from surgeye.notebook import SurgEye

    with SurgEye(**dict(settings)) as eye:
        typer.echo(eye.case(case).export(format_, out))
        if format_ in ("coco-pictures", "corrections") and eye.case(case).info.parts:
            typer.echo(CAUTION, err=True)
        if why := eye.case(case).withheld:
            typer.echo(why, err=True)


@app.command()
@with_settings(*STORE, *PERCEPTION)
def clip(
    settings: "Settings",
    case: str,
    start: Annotated[str, typer.Option(help="Seconds, or a time such as 12:30.")],
    end: Annotated[str, typer.Option()],
    overlays: Annotated[bool, typer.Option("--overlays", help="Draw the evidence, with a legend.")] = False,
    out: Out = None,
) -> None:
    """Cut a clip without sound or metadata, with out-of-body frames blanked."""
    from surgeye.exports.clip import CAUTION
    from surgeye.notebook import SurgEye

    tell = partial(typer.echo, err=True)
    with SurgEye(**dict(settings)) as eye:
        typer.echo(eye.case(case).clip(_seconds(start), _seconds(end), out, overlays=overlays, tell=tell))
    tell(CAUTION)


def _seconds(text: str) -> float:
    try:
        return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":", 2))))
    except ValueError:
        raise InputError(f"{text!r} is not a time. Give seconds, MM:SS or H:MM:SS.") from None
