"""`surgeye evaluate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.table import Table

from perception.errors import InputError
from surgeye.cli.data import show
from surgeye.cli.options import PERCEPTION, Json, progress_bar, with_settings

if TYPE_CHECKING:
    from perception.evaluation.results import Evaluation
    from surgeye.settings import Settings

app = typer.Typer()


@app.command()
@with_settings(*PERCEPTION)
def evaluate(
    settings: "Settings",
    data: Annotated[Path, typer.Option(help="A folder of datasets.")],
    split: Annotated[
        str | None, typer.Option(help="train, val, test or all. Default: test, or all without splits.")
    ] = None,
    tasks: Annotated[str | None, typer.Option(help="Only these, such as phase,usable,procedure.")] = None,
    datasets: Annotated[str | None, typer.Option(help="Only these, such as cholec80,endoscapes.")] = None,
    seed: Annotated[int, typer.Option(help="Splits the operations that splits.csv does not list.")] = 0,
    include_trained: Annotated[bool, typer.Option(help="Score operations that the pack was trained on.")] = False,
    details: Annotated[bool, typer.Option(help="Also print each class and video.")] = False,
    report: Annotated[Path | None, typer.Option(dir_okay=False, help="Write an HTML report with pictures.")] = None,
    plots: Annotated[Path | None, typer.Option(dir_okay=False, help="Write the reliability plots as a PNG.")] = None,
    as_json: Json = False,
) -> None:
    """Measure a pack on labelled datasets."""
    from perception.datasets import DataFolder
    from perception.evaluation import run
    from perception.evaluation.reliability import plot
    from perception.evaluation.report import render_report
    from surgeye.models import make_perceiver

    for file in filter(None, (report, plots)):
        if not file.parent.is_dir():
            raise InputError(f"The folder {file.parent} does not exist.")
    folder = DataFolder(data, seed)
    with progress_bar("Evaluating") as progress:
        outcome = run.evaluate(
            make_perceiver(settings),
            folder,
            split,
            tasks=[task.lower() for task in _names(tasks)],
            datasets=_names(datasets),
            include_trained=include_trained,
            progress=progress,
        )
    read = [folder[name] for name in outcome.passes]
    show((f"Note on {dataset.name}: {note}" for dataset in read for note in dataset.notes), err=True)
    if as_json:
        typer.echo(outcome.evaluation.model_dump_json(indent=2))
    else:
        _print(outcome.evaluation, details)
    if warning := outcome.evaluation.warning:
        typer.echo(warning, err=True)
    if report:
        report.write_text(render_report(outcome), encoding="utf-8")
        typer.echo(f"Wrote {report}", err=True)
    if plots and outcome.evaluation.reliability:
        plots.write_bytes(plot(outcome.evaluation.reliability))
        typer.echo(f"Wrote {plots}", err=True)


def _names(listed: str | None) -> list[str]:
    return [name.strip() for name in (listed or "").split(",") if name.strip()]


def _print(evaluation: "Evaluation", details: bool) -> None:
    scored = "all operations" if evaluation.split == "all" else f"the {evaluation.split} split"
    table = Table("Dataset", "Task", "Metric", box=None, title=f"{evaluation.pack} on {scored}")
    for heading in ("Score", "Frames"):
        table.add_column(heading, justify="right")
    table.add_column("Protocol")
    for result in evaluation.results:
        score = f"{result.value:.1f}{'*' if result.contaminated else ''}"
        protocol = f"{result.protocol}: {result.note}" if result.note else result.protocol
        table.add_row(result.dataset, result.task, result.metric, score, str(result.frames), protocol)
        for kind, values in {"class": result.per_class, "video": result.per_video}.items() if details else ():
            for name, value in values.items():
                remark = "not in the pack" if name in result.unknown else ""
                table.add_row("", f"  {kind}", f"  {name}", f"{value:.1f}", "", remark, style="dim")
    # Piped output gets whole lines, not the 80 columns that Rich would assume.
    console = Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 200)
    console.print(table)
    if details and evaluation.reliability:
        console.print(_bands(evaluation))


def _bands(evaluation: "Evaluation") -> Table:
    table = Table("Task", "Label", box=None, title="What is stated")
    for heading in ("Frames", "Precision", "Recall", "Called absent", "Unsure"):
        table.add_column(heading, justify="right")
    for each in evaluation.reliability:
        for name, record in each.labels.items():
            shares = record.precision, record.recall, record.missed, record.unsure
            if record.frames or record.precision is not None:
                figures = ("" if share is None else f"{100 * share:.1f}" for share in shares)
                table.add_row(each.task, name, str(record.frames), *figures)
    return table
