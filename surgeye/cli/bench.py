"""`surgeye bench`."""

import typer

from surgeye.cli import questions

app = typer.Typer(help="Build and run benchmarks.", no_args_is_help=True)
app.add_typer(questions.app)
