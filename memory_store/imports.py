"""Label files, as cases of their own or as a layer of a case that has their footage."""

import hashlib
from dataclasses import replace

from pydantic import TypeAdapter

from memory_store.cases import Case
from memory_store.naming import label_for
from memory_store.sources import Source
from memory_store.store import Store
from perception.datasets import LabelledCase
from perception.datasets.plain.times import SLACK_SECONDS
from perception.errors import InputError
from perception.evidence import Evidence
from perception.spans import clock


def import_labels(store: Store, format_: str, labelled: LabelledCase, onto: Case | None = None) -> Case:
    """Add the labels to a case that has their footage, or make a case of them. The same labels give the same case."""
    digest = _digest(labelled.evidence)
    name = f"{format_}@{digest[:8]}"
    if onto:
        store.sources.add(onto.id, "import", name, labelled.evidence, labelled.procedure)
        return store.cases.get(onto.id)
    case = Case(
        name=labelled.name,
        procedure=labelled.procedure,
        status="ready",
        progress=1.0,
        duration=labelled.duration,
        fingerprint=f"labels:{digest}",
    )
    for known in store.cases.with_fingerprint(f"labels:{digest}"):
        if (known.name, known.procedure) == (case.name, case.procedure):
            return known
    return store.add_case(case, "import", name, labelled.evidence, labelled.procedure)


def import_into(store: Store, case_id: str, format_: str, labelled: LabelledCase) -> tuple[Source, dict[str, str]]:
    """Add labels to an existing case, under its own names for them. Also gives the names that this changed."""
    timeline, found = store.timeline(case_id), labelled.evidence
    if labelled.duration > timeline.duration + SLACK_SECONDS:
        ends = f"The labels run to {clock(labelled.duration)}, but the case ends at {clock(timeline.duration)}."
        raise InputError(f"{ends} They may be those of another recording, or in other units.")
    own = {
        (task, each.name): label_for(timeline, task, each.name) for task in found.labels for each in found.labels[task]
    }
    evidence = Evidence(
        {
            task: [*{own[task, each.name]: replace(each, name=own[task, each.name]) for each in labels}.values()]
            for task, labels in found.labels.items()
        },
        [replace(each, label=each.label and own.get((each.task, each.label), each.label)) for each in found.coverage],
        [replace(each, label=own.get((each.task, each.label), each.label)) for each in found.findings],
        [replace(each, label=own.get((each.task, each.label), each.label)) for each in found.shapes],
    )
    source = store.sources.add(case_id, "import", f"{format_}@{_digest(found)[:8]}", evidence, labelled.procedure)
    return source, {name: label for (_, name), label in own.items() if name != label}


def _digest(evidence: Evidence) -> str:
    return hashlib.sha256(TypeAdapter(Evidence).dump_json(evidence)).hexdigest()
