"""The bundled sample case: the starter pack's evidence for one whole operation, without footage."""

import gzip
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter
from sqlalchemy import insert, select

from memory_store import tables
from memory_store.cases import Case, insert_case
from memory_store.sources import insert_source
from memory_store.store import Store
from perception.evidence import Evidence

SAMPLE_ID = "sample"
SAMPLE_FILE = Path(__file__).with_name("sample.json.gz")


@dataclass
class SampleCase:
    name: str
    procedure: str
    duration: float
    pack: str
    evidence: Evidence


def add_sample_case(store: Store) -> None:
    """Offer the sample once in a database's life, so that it stays deleted if a user deletes it."""
    with store.database.write() as connection:
        if connection.scalar(select(tables.markers).where(tables.markers.c.name == SAMPLE_ID)):
            return
        sample = TypeAdapter(SampleCase).validate_json(gzip.decompress(SAMPLE_FILE.read_bytes()))
        connection.execute(insert(tables.markers).values(name=SAMPLE_ID))
        case = Case(id=SAMPLE_ID, name=sample.name, procedure=sample.procedure, duration=sample.duration)
        insert_case(connection, case.model_copy(update={"status": "ready", "progress": 1.0}))
        insert_source(connection, SAMPLE_ID, "pack", sample.pack, sample.evidence, sample.procedure)
