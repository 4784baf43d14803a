"""`surgeye bench`."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perception.errors import InputError
from surgeye.cli import questions
from surgeye.cli.options import COMPARISON, LANGUAGE, PERCEPTION, Json, progress_bar, with_settings

if TYPE_CHECKING:
    from bench.scores import Scores
    from surgeye.settings import Settings

app = typer.Typer(help="Build and run benchmarks.", no_args_is_help=True)
app.add_typer(questions.app)

Data = Annotated[Path, typer.Option(exists=True, file_okay=False, help="A folder of datasets.")]

_SERVER_CONCURRENCY = 8


@app.command()
def build(
    data: Data,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The question file to write, as JSON lines.")],
    split: Annotated[str, typer.Option(help="train, val or test.")] = "test",
    seed: int = 0,
    size: Annotated[int, typer.Option(min=1, help="Questions a dimension, if the labels allow that many.")] = 1200,
    as_json: Json = False,
) -> None:
    """Make SurgEye-Bench's questions from the labels of one split."""
    from bench.questions.build import build as build_questions

    with progress_bar("Reading labels") as progress:
        counts = build_questions(data, out, split, seed, size, progress)
    lines = (f"{name}: {count['n']} questions, {count['footage']} with footage" for name, count in counts.items())
    typer.echo(json.dumps(counts) if as_json else "\n".join(lines))


@app.command()
@with_settings(*PERCEPTION, *LANGUAGE, *COMPARISON)
def run(
    settings: "Settings",
    file: Annotated[Path, typer.Argument(metavar="QUESTIONS", exists=True, dir_okay=False)],
    data: Data,
    system: Annotated[str, typer.Option(help="surgeye, oracle, serialized, text-only or vlm.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="Results go to OUT/NAME. Systems can share it.")],
    limit: Annotated[int | None, typer.Option(min=1, help="Draw this many with footage a dimension.")] = None,
    sets: Annotated[
        str, typer.Option(help="Any of main,unavailable,compose. Default: all, or main with --limit.")
    ] = "",
    name: Annotated[str | None, typer.Option(help="What to call the run. Default: the system.")] = None,
    budget: Annotated[int, typer.Option(min=200, help="Tokens of findings in a `serialized` prompt.")] = 300,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=256, help="Questions at once. Default: 8 with a server, else 1.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Put the questions to one system. The same command carries on after a kill, and asks the failures again."""
    from bench import runner
    from surgeye.contestants import Setup, make_system

    if name and not re.fullmatch(r"(?!stores$)\w[\w.-]*", name):
        raise InputError("--name is a folder's name, of letters, digits, dots and dashes, and not `stores`.")
    has_server = settings.vlm_url if system == "vlm" else settings.llm_url
    setup = Setup(settings, data, out, budget)
    with setup.resources, progress_bar("Asking") as progress:
        scores = runner.run(
            file,
            make_system(system, setup),
            out / (name or system),
            name=name or system,
            data=data,
            limit=limit,
            sets=sets.lower().replace(",", " ").split(),
            concurrency=concurrency or (_SERVER_CONCURRENCY if has_server else 1),
            progress=progress,
        )
    if scores.contaminated:
        typer.echo(f"Contaminated: {scores.system} was trained on {', '.join(scores.contaminated)}.", err=True)
    if scores.failed:
        listed = "".join(f"\n  {question}: {cause}" for question, cause in scores.failures.items())
        typer.echo(f"{scores.failed} failed and count as wrong. Run this again to retry them.{listed}", err=True)
    typer.echo(scores.model_dump_json() if as_json else _text(scores))


@app.command()
def report(
    folders: Annotated[list[Path], typer.Argument(exists=True, file_okay=False, help="The --out of the runs.")],
    out: Annotated[Path | None, typer.Option(help="The HTML page. Default: report.html in the first folder.")] = None,
    as_json: Json = False,
) -> None:
    """Compare runs on the questions they share, and trace each miss to perception or reasoning."""
    from bench.reports import compare, markdown, open_runs, write_pages

    runs, page = open_runs(folders), out or folders[0] / "report.html"
    comparison = compare(runs)
    write_pages(comparison, runs, page)
    typer.echo(comparison.model_dump_json() if as_json else markdown(comparison))
    typer.echo(f"Plots, misses and traces: {page}", err=True)


def _text(scores: "Scores") -> str:
    from bench.reports.table import cell, table

    rows = [
        [name, str(score.n), cell(score), f"{score.wrong_but_answered:.1f}", f"{score.abstained:.1f}"]
        for name, score in (scores.dimensions | scores.sets).items()
    ]
    lines = [table([scores.system, "Questions", "Accuracy % (95%)", "Wrong but answered %", "Abstained %"], rows)]
    if scores.metrics:
        lines.append("`surgeye vlm report` gives the paper's metrics, as does --json.")
    elif scores.average is not None:
        lines.append(f"Average of the dimensions: {scores.average:.1f}%")
    return "\n".join(lines)
