"""`surgeye bench questions`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from surgeye.cli.options import LANGUAGE, STORE, Json, progress_bar, with_settings

if TYPE_CHECKING:
    from agent.answer import Answer
    from bench.conversations import Report
    from surgeye.service import Service
    from surgeye.settings import Settings

app = typer.Typer()


@app.command()
@with_settings(*STORE, *LANGUAGE)
def questions(
    settings: "Settings",
    file: Annotated[Path, typer.Argument(help="JSON lines with dataset, video, turns, type and value.")],
    data: Annotated[Path | None, typer.Option(help="A folder of datasets. Default: ../data from the file.")] = None,
    as_json: Json = False,
) -> None:
    """Score the agent on freely worded questions about labelled cases, and list each miss with its trace."""
    from bench.conversations import score_conversations
    from surgeye.service import Service

    with Service(settings) as service, progress_bar("Asking") as progress:
        product = _OnLabels(service, data or file.resolve().parent.parent / "data")
        product.load_model()
        report = score_conversations(file, product, progress)
        typer.echo(report.model_dump_json() if as_json else _text(report, service))


class _OnLabels:
    def __init__(self, service: "Service", data: Path) -> None:
        self._service, self._data = service, data

    def load_model(self) -> None:
        """Or the first answer, with the set-up in it, would be the slowest."""
        engine = self._service.engine
        engine.prepare()
        while engine.readiness.state == "preparing":
            time.sleep(0.1)

    def case_for(self, dataset: str, video: str) -> str:
        from memory_store.imports import import_labels
        from perception.datasets import read_case

        return import_labels(self._service.store, dataset, read_case(dataset, self._data / dataset, video)).id

    def ask(self, case_id: str, question: str, conversation_id: str | None) -> "Answer":
        return self._service.ask(case_id, question, conversation_id=conversation_id)


def _text(report: "Report", service: "Service") -> str:
    lines = []
    for miss in report.misses:
        asked, answer = miss.conversation, miss.answer
        expected = asked.type if asked.value is None else asked.value
        steps = service.store.traces.get(answer.trace_id).steps
        lines += [
            f"line {miss.line}: {' / '.join(asked.turns)}",
            f"  expected {expected}, got {answer.status} {answer.value}: {' '.join(answer.answer.split())}",
            *(f"    {_step(step)}" for step in steps if step["type"] != "model"),
            f"  surgeye trace {answer.trace_id}",
        ]
    kinds = ", ".join(f"{kind} {share}%" for kind, share in report.by_kind.items())
    totals = f"{report.accuracy}% of {report.n} right, {report.wrong_but_answered}% wrong yet answered"
    times = f"median {report.median_seconds} s, slowest {report.slowest_seconds} s"
    return "\n".join([*lines, f"{totals}, {times}.", f"By kind: {kinds}."])


def _step(step: dict[str, Any]) -> str:
    if step["type"] != "query":
        return f"{step['type']}: {step.get('reason') or step.get('likelihoods')}"
    result = step.get("result")
    gave = f"{result['status']} {result['value']}" if result else f"error: {step['error']}"
    return f"{step['probability']:4.0%}  {step['query']}  ->  {gave}"
