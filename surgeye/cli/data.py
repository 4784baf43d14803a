"""`surgeye import` and `surgeye data check`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perception.errors import InputError
from surgeye.cli.cases import case_line
from surgeye.cli.options import STORE, Json, with_settings

if TYPE_CHECKING:
    from memory_store.cases import Case
    from surgeye.settings import Settings

app = typer.Typer()
data = typer.Typer(help="Look at label files before they are used.", no_args_is_help=True)
app.add_typer(data, name="data")

Fps = Annotated[float | None, typer.Option(help="The rate at which frame numbers count. Default: the footage's.")]
Skip = Annotated[list[str] | None, typer.Option(help="A file, sheet, column or label to leave out. Repeat for more.")]


@app.command("import")
@with_settings(*STORE)
def import_(
    settings: "Settings",
    root: Annotated[Path, typer.Argument(help="The dataset's folder, or one label file.")],
    format_: Annotated[str | None, typer.Option("--format", help="cholec80, plain, cvat, ... Default: found.")] = None,
    video: Annotated[str | None, typer.Option(help="Only this operation. Default: all.")] = None,
    footage: Annotated[Path | None, typer.Option(help="Its recording. Default: the dataset's, if it has one.")] = None,
    procedure: Annotated[str | None, typer.Option(help="Default: the dataset's procedure.")] = None,
    case: Annotated[str | None, typer.Option(help="Add the labels to this case, and make no new one.")] = None,
    fps: Fps = None,
    skip: Skip = None,
    as_json: Json = False,
) -> None:
    """Make a case from each of a dataset's operations, with or without footage."""
    from memory_store.imports import import_into
    from perception.datasets import Given, case_of, open_dataset
    from perception.datasets.summary import summarise
    from surgeye.importing import import_cases
    from surgeye.service import Service

    if case and (footage or procedure):
        raise InputError("--footage and --procedure are for a new case, so they do not go with --case.")
    dataset = open_dataset(format_, root.expanduser(), Given(fps, tuple(skip or ()), footage))
    videos = [dataset.resolve(video)] if video or footage or case or not dataset.videos() else dataset.videos()
    show(summarise(dataset, videos), err=True)
    cases = []
    with Service(settings) as service:
        if case:
            labelled = case_of(dataset, videos[0])
            _, renamed = import_into(
                service.store, service.case(case).id, (format_ or dataset.format).lower(), labelled
            )
            show((f"  Note: {name} is this case's {label}." for name, label in renamed.items()), err=True)
            made: Iterable[Case] = [service.case(case)]
        else:
            made = import_cases(service, dataset, videos, footage=footage, procedure=procedure, format_=format_)
        for each in made:
            cases.append(each.model_dump(mode="json"))
            if not as_json:
                typer.echo(case_line(each))
    if as_json:
        typer.echo(json.dumps(cases if len(cases) > 1 else cases[0]))


@data.command()
def check(
    folder: Annotated[Path, typer.Argument(help="A dataset, a folder of datasets, or one label file.")],
    sheet: Annotated[Path, typer.Option(dir_okay=False, help="The contact sheet.")] = Path("contact-sheet.png"),
    pictures: Annotated[int, typer.Option(min=0, max=400, help="How many the sheet shows.")] = 24,
    seed: Annotated[int, typer.Option(help="Splits the operations that splits.csv does not list.")] = 0,
    fps: Fps = None,
    skip: Skip = None,
) -> None:
    """Print what is read from label files and what is skipped, and draw the labels over their pictures."""
    from perception.datasets import DataFolder, Given, open_dataset
    from perception.datasets.contact_sheet import choose_samples, draw_sheet
    from perception.datasets.summary import summarise

    given, folder = Given(fps, tuple(skip or ())), folder.expanduser()
    whole = DataFolder(folder, seed, given=given) if folder.is_dir() else None
    datasets = [whole[name] for name in whole.names] if whole else [open_dataset(None, folder, given)]
    for dataset in datasets:
        if not dataset.videos():
            dataset.resolve(None)  # It says why.
        show(summarise(dataset, split_of=whole.split_of if whole else None, masks=True))
    show(f"Note: {note}" for note in (whole.notes if whole else ()))
    if not pictures:
        return
    if not (samples := choose_samples(datasets, pictures)):
        typer.echo("There are no pictures or footage to draw the labels over.")
        return
    try:
        draw_sheet(samples).save(sheet)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{sheet} cannot be written: {error}.") from error
    typer.echo(f"Wrote {sheet}")


def show(lines: Iterable[str], *, err: bool = False) -> None:
    """Names in label files must not steer the terminal."""
    for line in lines:
        typer.echo("".join(c if c.isprintable() else " " for c in line), err=err)
