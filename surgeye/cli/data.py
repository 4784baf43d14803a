"""`surgeye import` and `surgeye data check`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from perception.errors import InputError

app = typer.Typer()
data = typer.Typer(help="Look at label files before they are used.", no_args_is_help=True)
app.add_typer(data, name="data")

Fps = Annotated[float | None, typer.Option(help="The rate at which frame numbers count. Default: the footage's.")]
Skip = Annotated[list[str] | None, typer.Option(help="A file, sheet, column or label to leave out. Repeat for more.")]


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
