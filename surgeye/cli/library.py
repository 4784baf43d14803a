"""`surgeye details`, `table` and `curves`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perception.errors import InputError
from surgeye.cli.options import STORE, Json, with_settings

if TYPE_CHECKING:
    from surgeye.cohort.sheets import Sheet
    from surgeye.settings import Settings

app = typer.Typer()

Where = Annotated[str | None, typer.Option(help="A yes-or-no query that chooses cases, such as 'case.grade > 2'.")]
OfProcedure = Annotated[str | None, typer.Option(help="Default: the commonest. `all` mixes them.")]
Out = Annotated[Path | None, typer.Option(help="A .csv or .xlsx file. Default: CSV on stdout.")]


@app.command()
@with_settings(*STORE)
def details(
    settings: "Settings",
    case_or_file: Annotated[str, typer.Argument(help="A case's id, or a CSV or .xlsx file with a row for each case.")],
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="KEY= removes one.")] = None,
    name: Annotated[str | None, typer.Option(help="Rename the case.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="For dates like 03/04/2024.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show or set a case's details, such as its surgeon and date, or set those of many from a spreadsheet."""
    from memory_store.details import typed
    from surgeye.details_sheet import import_details
    from surgeye.service import Service

    if odd := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"A detail is written KEY=VALUE, unlike {odd[0]!r}.")
    with Service(settings) as service:
        if (path := Path(case_or_file)).is_file() or path.suffix:
            if pairs or name:
                raise InputError("A spreadsheet takes no KEY=VALUE and no --name.")
            report = import_details(service, path, day_first)
            typer.echo(report.model_dump_json() if as_json else str(report))
            return
        changes = {key: typed(value) for key, _, value in (pair.partition("=") for pair in pairs or ())}
        case = service.describe(case_or_file, name, changes)
    lines = [f"{key}: {value}" for key, value in {"name": case.name, **case.metadata}.items()]
    typer.echo(case.model_dump_json() if as_json else "\n".join(lines))


@app.command()
@with_settings(*STORE)
def table(
    settings: "Settings",
    measures: Annotated[list[str] | None, typer.Argument(help="Queries. Default: the length of each phase.")] = None,
    where: Where = None,
    procedure: OfProcedure = None,
    out: Out = None,
) -> None:
    """Write a row for each case, with its details and these measures."""
    from surgeye.cohort.sheets import table_sheet
    from surgeye.cohort.table import Selection, cohort
    from surgeye.service import Service

    with Service(settings) as service:
        found = cohort(service.library(), Selection(procedure=procedure, where=where), measures or ())
        _write(table_sheet(service.store, found), out)
    _say_which(found.procedure, found.procedures)
    if found.cannot_tell:
        typer.echo(f"Left out, as --where cannot be told of them: {', '.join(found.cannot_tell)}.", err=True)


@app.command()
@with_settings(*STORE)
def curves(
    settings: "Settings",
    measure: Annotated[str, typer.Argument(help="A query that gives a number or a time.")] = "duration(video)",
    by: Annotated[str, typer.Option(help="The detail that has a curve for each of its values.")] = "surgeon",
    where: Where = None,
    procedure: OfProcedure = None,
    out: Out = None,
) -> None:
    """Write the points of each surgeon's learning curve, with their CUSUM and the group's quartiles."""
    from surgeye.cohort import curves
    from surgeye.cohort.sheets import curves_sheet
    from surgeye.cohort.table import Selection
    from surgeye.service import Service

    with Service(settings) as service:
        found = curves.curves(service.library(), Selection(procedure=procedure, where=where), measure, by)
        _write(curves_sheet(service.store, found), out)
    _say_which(found.procedure, found.procedures)
    for case in found.unplotted:
        typer.echo(f"No point for {case.name!r}. {case.note}", err=True)


def _write(sheet: "Sheet", out: Path | None) -> None:
    if out is None:
        sheet.write(sys.stdout.buffer, "csv")
    else:
        sheet.save(out)


def _say_which(procedure: str, procedures: list[str]) -> None:
    if procedure != "all" and len(procedures) > 1:
        typer.echo(f"These are the cases of {procedure}. For others, give --procedure.", err=True)
