"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from perception.errors import InputError, SurgEyeError
from surgeye import __version__
from surgeye.cli import (
    add,
    ask,
    backup,
    bench,
    cases,
    data,
    evaluate,
    export,
    live,
    perceive,
    serve,
    speed,
    teaching,
    train,
    vlm,
)

app = typer.Typer(
    help="Ask questions about surgical video and get answers that cite their evidence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # A traceback's local variables could hold patient data.
    rich_markup_mode=None,
)
for module in (add, ask, live, perceive, cases, data, export, teaching, backup, serve, train, evaluate, speed):
    app.add_typer(module.app)
app.add_typer(bench.app, name="bench")
app.add_typer(vlm.app, name="vlm")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"surgeye {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="surgeye")
    except SurgEyeError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if error.filename else 1)
