"""Cases made from label files."""

import hashlib

from pydantic import TypeAdapter

from memory_store.cases import Case
from memory_store.store import Store
from perception.datasets import LabelledCase
from perception.evidence import Evidence


def import_labels(store: Store, format_: str, labelled: LabelledCase, onto: Case | None = None) -> Case:
    """Add the labels to a case that has their footage, or make a case of them. The same labels give the same case."""
    digest = hashlib.sha256(TypeAdapter(Evidence).dump_json(labelled.evidence)).hexdigest()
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
