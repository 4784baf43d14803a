"""`surgeye ask` and `surgeye query`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from perception.errors import InputError, NotFoundError
from surgeye.cli.answers import show
from surgeye.cli.options import LANGUAGE, PERCEPTION, STORE, Json, Procedure, progress_bar, with_settings

if TYPE_CHECKING:
    from surgeye.service import Service
    from surgeye.settings import Settings

app = typer.Typer()

_ALL = "all"

MediaOrCase = Annotated[str, typer.Argument(help="A video or image, a case's id, `sample`, or `all` for every case.")]
Conversation = Annotated[str | None, typer.Option(help="Continue this conversation.")]
At = Annotated[float | None, typer.Option(help="The question's now, in seconds. Default: the end.")]


@app.command()
@with_settings(*STORE, *PERCEPTION, *LANGUAGE)
def ask(
    settings: "Settings",
    media_or_case: MediaOrCase,
    question: str,
    conversation: Conversation = None,
    at: At = None,
    procedure: Procedure = None,
    as_json: Json = False,
) -> None:
    """Ask a question about a recording, or about all cases. What is analysed for it is kept for the next question."""
    from surgeye.service import Service

    with Service(settings) as service:
        with progress_bar("Analysing") as progress:
            options: dict[str, Any] = {"conversation_id": conversation, "at": at, "progress": progress}
            if _is_file(media_or_case):
                answer = service.ask_about(media_or_case, question, procedure=procedure, **options)
            else:
                answer = service.ask(_case_id(service, media_or_case), question, procedure=procedure, **options)
        show(service, answer, at, procedure, as_json=as_json)


@app.command()
@with_settings(*STORE, *PERCEPTION)
def query(
    settings: "Settings",
    media_or_case: MediaOrCase,
    expression: Annotated[str, typer.Argument(help="Such as 'duration(hook, during=preparation)'.")],
    conversation: Conversation = None,
    at: At = None,
    procedure: Procedure = None,
    as_json: Json = False,
) -> None:
    """Evaluate a query on a recording or on all cases, with no language model."""
    from surgeye.service import Service

    with Service(settings) as service:
        with progress_bar("Analysing") as progress:
            options: dict[str, Any] = {"conversation_id": conversation, "at": at, "progress": progress}
            if _is_file(media_or_case):
                answer = service.query_about(media_or_case, expression, procedure=procedure, **options)
            else:
                answer = service.query(_case_id(service, media_or_case), expression, procedure=procedure, **options)
        show(service, answer, at, procedure, as_json=as_json)


def _is_file(name: str) -> bool:
    return name != _ALL and Path(name).exists()


def _case_id(service: "Service", name: str) -> str:
    try:
        return name if name == _ALL else service.case(name).id
    except NotFoundError:
        raise InputError(f"There is no file or case {name!r}. `surgeye cases` lists cases.") from None
