"""`surgeye ask`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from perception.errors import InputError, NotFoundError
from surgeye.cli.options import LANGUAGE, PERCEPTION, STORE, Json, Procedure, progress_bar, with_settings

if TYPE_CHECKING:
    from agent.answer import Answer
    from surgeye.settings import Settings

app = typer.Typer()

_CITATIONS_SHOWN = 6


@app.command()
@with_settings(*STORE, *PERCEPTION, *LANGUAGE)
def ask(
    settings: "Settings",
    media_or_case: Annotated[str, typer.Argument(help="A video or image, a case's id, or `sample`.")],
    question: str,
    conversation: Annotated[str | None, typer.Option(help="Continue this conversation.")] = None,
    at: Annotated[float | None, typer.Option(help="The question's now, in seconds. Default: the end.")] = None,
    procedure: Procedure = None,
    as_json: Json = False,
) -> None:
    """Ask a question about a recording. What is analysed for it is kept for the next question."""
    from perception.vocabulary import canonical_procedure
    from surgeye.service import Service

    with Service(settings) as service, progress_bar("Analysing") as progress:
        options: dict[str, Any] = {"conversation_id": conversation, "at": at, "progress": progress}
        if Path(media_or_case).exists():
            answer = service.ask_about(media_or_case, question, procedure=procedure, **options)
        else:
            try:
                case = service.case(media_or_case)
            except NotFoundError:
                raise InputError(f"There is no file or case {media_or_case!r}. `surgeye cases` lists cases.") from None
            if procedure:
                service.store.cases.update(case.id, procedure=canonical_procedure(procedure))
            answer = service.ask(case.id, question, **options)
    typer.echo(answer.model_dump_json() if as_json else _text(answer))


def _text(answer: "Answer") -> str:
    from perception.spans import clock
    from skills.phrasing import spoken

    lines = [answer.answer if answer.status == "answered" else f"{answer.status.capitalize()}. {answer.answer}"]
    for cited in answer.citations[:_CITATIONS_SHOWN]:
        lines.append(f"  {clock(cited.start)} to {clock(cited.end)}  {spoken(cited.label)}  ({cited.source})")
    if (more := len(answer.citations) - _CITATIONS_SHOWN) > 0:
        lines.append(f"  and {more} more")
    return "\n".join([*lines, f"case {answer.case_id}, conversation {answer.conversation_id}, trace {answer.trace_id}"])
