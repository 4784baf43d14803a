"""`surgeye evaluate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress, TaskID
from rich.table import Table

from perception.errors import InputError

if TYPE_CHECKING:
    from perception.evaluation.results import Evaluation

app = typer.Typer()


@app.command()
def evaluate(
    data: Annotated[Path, typer.Option(help="A folder of datasets.")],
    pack: Annotated[
        Path | None, typer.Option(help="The pack to measure. Default: SURGEYE_PACK or the starter.")
    ] = None,
    split: Annotated[str, typer.Option(help="train, val or test.")] = "test",
    tasks: Annotated[str | None, typer.Option(help="Only these, such as phase,detection,usable.")] = None,
    datasets: Annotated[str | None, typer.Option(help="Only these, such as cholec80,endoscapes.")] = None,
    seed: Annotated[int, typer.Option(help="Splits the operations that splits.csv does not list.")] = 0,
    include_trained: Annotated[bool, typer.Option(help="Score operations that the pack was trained on.")] = False,
    details: Annotated[bool, typer.Option(help="Also print each class and video.")] = False,
    report: Annotated[Path | None, typer.Option(dir_okay=False, help="Write an HTML report with pictures.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with each class and video.")] = False,
) -> None:
    """Measure a pack on labelled datasets."""
    from perception.datasets import DataFolder
    from perception.evaluation import run
    from perception.evaluation.report import render_report
    from surgeye.models import make_perceiver
    from surgeye.settings import Settings

    if report and not report.parent.is_dir():
        raise InputError(f"The report's folder {report.parent} does not exist.")
    folder, perceiver = DataFolder(data, seed), make_perceiver(Settings(pack=pack))
    rows: dict[str, TaskID] = {}
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as bars:

        def progress(dataset: str, frames: int, total: int) -> None:
            if dataset not in rows:
                rows[dataset] = bars.add_task(escape(dataset), total=total)
            bars.advance(rows[dataset], frames)

        outcome = run.evaluate(
            perceiver,
            folder,
            split,
            tasks=_names(tasks),
            datasets=_names(datasets, lower=False),
            include_trained=include_trained,
            progress=progress,
        )
    if as_json:
        typer.echo(outcome.evaluation.model_dump_json(indent=2))
    else:
        _print(outcome.evaluation, details)
    if warning := outcome.evaluation.warning:
        typer.echo(warning, err=True)
    if report:
        report.write_text(render_report(outcome), encoding="utf-8")
        typer.echo(f"Wrote {report}", err=True)


def _names(listed: str | None, lower: bool = True) -> list[str]:
    return [name.strip().lower() if lower else name.strip() for name in (listed or "").split(",") if name.strip()]


def _print(evaluation: "Evaluation", details: bool) -> None:
    table = Table("Dataset", "Task", "Metric", box=None, title=f"{evaluation.pack} on the {evaluation.split} split")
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
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 200).print(table)
