"""An answer in the terminal, and the choice between its readings."""

import shlex
import sys
from typing import TYPE_CHECKING

import typer

from surgeye.cli.options import progress_bar

if TYPE_CHECKING:
    from agent.answer import Answer
    from skills.outcome import Choice
    from surgeye.service import Service

_CITATIONS_SHOWN = 6


def show(service: "Service", answer: "Answer", at: float | None, procedure: str | None, *, as_json: bool) -> None:
    """If the answer asks back and someone is at the terminal, the reading that they choose is answered too."""
    if as_json:
        typer.echo(answer.model_dump_json())
        return
    typer.echo(_text(answer))
    while answer.choices and sys.stdin.isatty() and sys.stdout.isatty() and (choice := _prompt(answer.choices)):
        with progress_bar("Analysing") as progress:
            answer = service.query(
                answer.case_id,
                choice.query,
                conversation_id=answer.conversation_id,
                at=at,
                procedure=procedure,
                progress=progress,
            )
        typer.echo(_text(answer))
    if answer.choices:
        command = ["surgeye", "ask", answer.case_id, "NUMBER", "--conversation", answer.conversation_id]
        command += [] if at is None else ["--at", str(at)]
        command += ["--procedure", procedure] if procedure else []
        typer.echo(f"To choose, run: {shlex.join(command)}")
    typer.echo(f"case {answer.case_id}, conversation {answer.conversation_id}, trace {answer.trace_id}")


def _text(answer: "Answer") -> str:
    """The text of an answer that asks back has its readings in it, numbered."""
    from perception.spans import clock
    from skills.phrasing import spoken

    lines = [answer.answer if answer.status == "answered" else f"{answer.status.capitalize()}. {answer.answer}"]
    names = {row.case_id: f"{row.name}  " for row in answer.table or ()}
    for cited in answer.citations[:_CITATIONS_SHOWN]:
        case = names.get(getattr(cited, "case_id", ""), "")
        what = f"{'unsure: ' * cited.unsure}{spoken(cited.label)}"
        lines.append(f"  {case}{clock(cited.start)} to {clock(cited.end)}  {what}  ({cited.source})")
    if (more := len(answer.citations) - _CITATIONS_SHOWN) > 0:
        lines.append(f"  and {more} more")
    if answer.query:
        lines.append(f"query: {answer.query}")
    return "\n".join(lines)


def _prompt(choices: list["Choice"]) -> "Choice | None":
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    while True:
        try:
            typed = input("Type a number, or Enter for none: ").strip().rstrip(".")
        except EOFError:
            typer.echo()
            return None
        if not typed or typed in numbered:
            return numbered.get(typed)
        typer.echo(f"The choices are {', '.join(numbered)}.")
