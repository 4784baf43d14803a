"""Which packs and label files stand behind many cases, without loading their labels."""

from collections.abc import Sequence

from sqlalchemy import select

from memory_store import tables
from memory_store.database import Database

_BATCH = 500


def origins(database: Database, case_ids: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    """By case, the kind and name of each source but corrections, newest first."""
    c = tables.sources.c
    query = select(c.case_id, c.kind, c.name).where(c.kind != "correction").order_by(c.id.desc())
    found: dict[str, list[tuple[str, str]]] = {case_id: [] for case_id in case_ids}
    with database.read() as connection:
        for first in range(0, len(case_ids), _BATCH):
            for case_id, kind, name in connection.execute(query.where(c.case_id.in_(case_ids[first : first + _BATCH]))):
                found[case_id].append((kind, name))
    return found
