"""Brings a dataset's labels, and its footage if there is any, into the store."""

from dataclasses import replace
from pathlib import Path

from memory_store.cases import Case
from memory_store.imports import import_labels
from perception.datasets import read_case
from perception.errors import InputError
from perception.media import Recording
from perception.procedure_names import typed_procedure
from surgeye.service import Service

_SLACK_SECONDS = 5


def import_case(
    service: Service,
    format_: str,
    root: Path,
    video: str | None = None,
    *,
    footage: Path | None = None,
    procedure: str | None = None,
) -> Case:
    """With footage, the pack fills in the tasks and spans that the labels leave out, when a question needs them."""
    labelled = read_case(format_, root, video)
    labelled = replace(labelled, procedure=typed_procedure(procedure) or labelled.procedure)
    if not (footage := footage or labelled.footage):
        return import_labels(service.store, format_.lower(), labelled)
    duration = Recording.open([footage]).duration
    if labelled.duration > duration + _SLACK_SECONDS:
        raise InputError(f"The labels run to {labelled.duration:.0f} s, but {footage.name} ends at {duration:.0f} s.")
    case = import_labels(service.store, format_.lower(), labelled, service.add_case(footage, labelled.procedure))
    case = service.case(case.id)
    return service.store.cases.mark_ready(case.id) if case.status == "queued" else case
