"""Brings a dataset's labels, and its footage if there is any, into the store."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from memory_store.cases import Case
from memory_store.imports import import_labels
from perception.datasets import Dataset, Given, LabelledCase, case_of, open_dataset
from perception.datasets.plain.times import SLACK_SECONDS
from perception.errors import InputError
from perception.media import Recording
from perception.procedure_names import typed_procedure
from surgeye.service import Service


def import_case(
    service: Service,
    format_: str,
    root: Path,
    video: str | None = None,
    *,
    footage: Path | None = None,
    procedure: str | None = None,
) -> Case:
    dataset = open_dataset(format_, Path(root).expanduser(), Given(footage=footage))
    videos = [dataset.resolve(video)]
    return next(import_cases(service, dataset, videos, footage=footage, procedure=procedure, format_=format_))


def import_cases(
    service: Service,
    dataset: Dataset,
    videos: Sequence[str],
    *,
    footage: Path | None = None,
    procedure: str | None = None,
    format_: str | None = None,
) -> Iterator[Case]:
    """Every video's labels are checked before the first is stored.

    With footage, the pack fills in the tasks and spans that the labels leave out, when a question needs them.
    """
    name, named = (format_ or dataset.format).lower(), typed_procedure(procedure)
    for labelled in [_fitted(case_of(dataset, video), footage) for video in videos]:
        labelled = replace(labelled, procedure=named or labelled.procedure)
        if not labelled.footage:
            yield import_labels(service.store, name, labelled)
            continue
        case = import_labels(service.store, name, labelled, service.add_case(labelled.footage, labelled.procedure))
        case = service.case(case.id)
        yield service.store.cases.mark_ready(case.id) if case.status == "queued" else case


def _fitted(labelled: LabelledCase, footage: Path | None) -> LabelledCase:
    if not (footage := footage or labelled.footage):
        return labelled
    duration = Recording.open([footage]).duration
    if labelled.duration > duration + SLACK_SECONDS + 1:  # A label on a frame covers the rest of its second.
        raise InputError(f"The labels run to {labelled.duration:.0f} s, but {footage.name} ends at {duration:.0f} s.")
    return replace(labelled, footage=footage)
