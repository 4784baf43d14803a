"""`surgeye cases`, `procedure`, `delete` and `trace`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from surgeye.cli import library
from surgeye.cli.options import PERCEPTION, STORE, Json, progress_bar, with_settings

if TYPE_CHECKING:
    from memory_store.cases import Case
    from surgeye.settings import Settings

app = typer.Typer()
app.add_typer(library.app)


@app.command()
@with_settings(*STORE)
def cases(
    settings: "Settings",
    search: Annotated[str, typer.Option(help="Words in a case's name, procedure, status or details.")] = "",
    where: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A detail that it must have.")] = None,
    sort: Annotated[str, typer.Option(help="A field or a detail, as in --sort=-date to descend.")] = "",
    as_json: Json = False,
) -> None:
    """List the cases, newest first."""
    from surgeye.listing import select_cases
    from surgeye.service import Service

    with Service(settings) as service:
        found = select_cases(service.cases(), search, where or (), sort)
    if as_json:
        typer.echo(json.dumps([case.model_dump(mode="json") for case in found]))
    else:
        typer.echo(
            "\n".join(map(case_line, found)) or ("No case matches." if search or where else "There are no cases yet.")
        )


@app.command()
@with_settings(*STORE, *PERCEPTION)
def procedure(
    settings: "Settings",
    case: str,
    name: Annotated[str, typer.Argument(help='What the footage shows. "" leaves that to be recognised.')],
    as_json: Json = False,
) -> None:
    """Name a case's procedure, and analyse the case for it."""
    from surgeye.service import Service

    with Service(settings) as service:
        named = service.name_procedure(case, name)
        if named.parts:
            with progress_bar("Analysing") as progress:
                named = service.analyse(case, progress)
        if why := service.timeline(case).why_withheld:
            typer.echo(why, err=True)
    typer.echo(named.model_dump_json() if as_json else case_line(named))


@app.command()
@with_settings(*STORE)
def delete(settings: "Settings", case: str) -> None:
    """Remove a case with its footage, evidence, conversations and traces."""
    from surgeye.service import Service

    with Service(settings) as service:
        service.delete(case)


@app.command()
@with_settings(*STORE)
def trace(settings: "Settings", trace_id: str) -> None:
    """Print, as JSON, every model call and query behind an answer."""
    from surgeye.service import Service

    with Service(settings) as service:
        typer.echo(service.store.traces.get(trace_id).model_dump_json(indent=2))


def case_line(case: "Case") -> str:
    from perception.spans import clock

    details = "".join(f"  {key}={value!r}" for key, value in case.metadata.items())
    return f"{case.id:16}  {case.status:9}  {clock(case.duration):>8}  {case.name!r}{details}"
