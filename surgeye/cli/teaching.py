"""`surgeye reel`, `surgeye operative-note` and `surgeye note-template`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from perception.errors import InputError
from surgeye.cli.options import PERCEPTION, STORE, Json, with_settings

if TYPE_CHECKING:
    from surgeye.exports.reel import Reel
    from surgeye.settings import Settings

app = typer.Typer()


@app.command()
@with_settings(*STORE, *PERCEPTION)
def reel(
    settings: "Settings",
    query: Annotated[str, typer.Argument(help="A moment, such as 'start(clipper)'.")],
    cases: Annotated[list[str], typer.Argument(help="Cases' ids in the order to play, or `all`, oldest first.")],
    before: Annotated[float, typer.Option(help="Seconds to show before the moment.")] = 5,
    after: Annotated[float, typer.Option(help="Seconds to show after it.")] = 15,
    title: Annotated[str | None, typer.Option(help="Default: the query in words.")] = None,
    caption: Annotated[list[str] | None, typer.Option(help="A detail to show, such as surgeon, or `name`.")] = None,
    overlays: Annotated[bool, typer.Option("--overlays", help="Draw the evidence, with a legend.")] = False,
    plan: Annotated[bool, typer.Option("--plan", help="Only say what would be cut.")] = False,
    out: Annotated[Path | None, typer.Option(help="A file or a folder. Default: here.")] = None,
    as_json: Json = False,
) -> None:
    """Cut the same moment from each case into one captioned video, blanked like a clip."""
    from memory_store.sample import SAMPLE_ID
    from surgeye.exports.clip import CAUTION
    from surgeye.notebook import SurgEye

    options: dict[str, Any] = {"before": before, "after": after, "title": title, "overlays": overlays}
    with SurgEye(**dict(settings)) as eye:
        if cases == ["all"]:
            cases = [case.id for case in reversed(eye.cases()) if case.id != SAMPLE_ID]
        if plan:
            made = eye.plan_reel(query, cases, caption=caption or [], **options)
        else:
            made = eye.reel(query, cases, out, caption=caption or [], **options)
    typer.echo(made.model_dump_json() if as_json else _contents(made))
    if not plan:
        typer.echo(CAUTION, err=True)


def _contents(made: "Reel") -> str:
    from perception.spans import clock

    said = {part.number: f"{part.name}  {clock(part.start)} to {clock(part.end)}" for part in made.parts}
    said |= {entry.number: f"{entry.name}  left out. {entry.answer or entry.reason}" for entry in made.left_out}
    lines = [made.title, *(f"  Case {number}  {text}" for number, text in sorted(said.items()))]
    return "\n".join([*lines, str(path)] if (path := getattr(made, "path", None)) else lines)


@app.command()
@with_settings(*STORE, *PERCEPTION)
def operative_note(
    settings: "Settings",
    case: str,
    template: Annotated[str | None, typer.Option(help="A template's name. Default: the procedure's.")] = None,
    file: Annotated[Path | None, typer.Option("--from", help="A text file to use as the template.")] = None,
    format_: Annotated[Literal["text", "html", "json"], typer.Option("--format", case_sensitive=False)] = "text",
) -> None:
    """Print a draft operative note, with its evidence and with blanks for what the footage cannot tell."""
    from perception.datasets.label_files import read_text
    from surgeye.notebook import SurgEye

    with SurgEye(**dict(settings)) as eye:
        note = eye.case(case).operative_note(template, text=read_text(file) if file else None)
    typer.echo((note.model_dump_json() if format_ == "json" else getattr(note, format_)).rstrip())


@app.command()
@with_settings(*STORE)
def note_template(
    settings: "Settings",
    name: Annotated[str | None, typer.Argument(help="Without one, the templates are listed.")] = None,
    file: Annotated[Path | None, typer.Option("--from", help="Save this text file under the name.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete it, or undo the edits to a built-in one.")] = False,
) -> None:
    """List, print, save or delete the templates of operative notes."""
    from perception.datasets.label_files import read_text
    from surgeye.notebook import SurgEye

    if (file and delete) or (name is None and (file or delete)):
        raise InputError("Give a template's name, and either --from or --delete.")
    with SurgEye(**dict(settings)) as eye:
        templates = eye.note_templates
        if name is None:
            typer.echo("\n".join(f"{template.name}  ({template.origin})" for template in templates.list()))
        elif file:
            typer.echo(f"Saved the template {templates.save(name, read_text(file)).name}.")
        elif delete:
            templates.delete(name)
        else:
            typer.echo(templates.get(name).text.rstrip())
