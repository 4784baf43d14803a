"""`surgeye bench questions`."""

import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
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

    with Service(settings) as service, progress_bar("Asking") as progress, ExitStack() as stack:
        product = _OnLabels(service, data or file.resolve().parent.parent / "data", stack)
        product.load_model()
        report = score_conversations(file, product, progress)
        typer.echo(report.model_dump_json() if as_json else _text(report, product))


class _OnLabels:
    def __init__(self, service: "Service", data: Path, stack: ExitStack) -> None:
        self._service, self._data, self._stack = service, data, stack
        self._libraries: dict[str, Service] = {}
        self.steps: dict[str, list[dict[str, Any]]] = {}
        """By trace."""

    def load_model(self) -> None:
        """Or the first answer, with the set-up in it, would be the slowest."""
        engine = self._service.engine
        engine.prepare()
        while engine.readiness.state == "preparing":
            time.sleep(0.1)

    def case_for(self, dataset: str, video: str, service: "Service | None" = None) -> str:
        from memory_store.imports import import_labels
        from perception.datasets import read_case

        labelled = read_case(dataset, self._data / dataset, video)
        return import_labels((service or self._service).store, dataset, labelled).id

    def library_for(self, dataset: str, details: Path) -> str:
        """It has a store of its own, or the user's cases would be among those asked about."""
        from perception.datasets.table import Table
        from surgeye.details_sheet import import_details
        from surgeye.service import Service

        home = self._stack.enter_context(TemporaryDirectory())
        service = Service(self._service.settings.with_store(Path(home)), engine=self._service.engine)
        self._libraries[home] = self._stack.enter_context(service)
        for row in Table(details, ["case"]):
            self.case_for(dataset, row.text("case"), service)
        import_details(service, details)
        return home

    def ask(self, case_id: str, question: str, conversation_id: str | None) -> "Answer":
        service = self._libraries.get(case_id, self._service)
        answer = service.ask(case_id if service is self._service else "all", question, conversation_id=conversation_id)
        self.steps[answer.trace_id] = service.store.traces.get(answer.trace_id).steps
        return answer


def _text(report: "Report", product: _OnLabels) -> str:
    lines = []
    for miss in report.misses:
        asked, answer = miss.conversation, miss.answer
        expected = asked.type if asked.value is None else asked.value
        steps = product.steps[answer.trace_id]
        lines += [
            f"line {miss.line}: {' / '.join(asked.turns)}",
            f"  expected {expected}, got {answer.status} {answer.value}: {' '.join(answer.answer.split())}",
            *(f"    {_step(step)}" for step in steps if step["type"] != "model"),
            *([] if asked.library else [f"  surgeye trace {answer.trace_id}"]),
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
