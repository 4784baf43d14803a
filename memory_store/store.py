"""Everything that SurgEye remembers, behind one object."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import lru_cache
from typing import TypeVar

from sqlalchemy import Connection, Table, select

from memory_store import tables
from memory_store.cases import LIBRARY_ID, Case, Cases, has_library, insert_case, select_case
from memory_store.database import Database
from memory_store.deletions import Deletions
from memory_store.digests import Digests
from memory_store.feeds import Feeds
from memory_store.lanes import Lane
from memory_store.locks import Locks
from memory_store.media import Media
from memory_store.notes import Notes
from memory_store.outputs import Outputs
from memory_store.shapes import select_shapes
from memory_store.sources import Kind, Sources, insert_source, select_sources
from memory_store.timeline import Timeline
from memory_store.traces import Traces
from memory_store.uploads import Uploads
from memory_store.watches import Watches
from perception.evidence import Coverage, Evidence, Finding, Shape
from perception.spans import Spans

Row = TypeVar("Row", Coverage, Finding)


class Store:
    """Safe to share between threads, and between processes through the database."""

    def __init__(self, database_url: str, storage_url: str) -> None:
        self.database = Database(database_url)
        self.media = Media(storage_url)
        self.locks = Locks(self.database)
        self.uploads = Uploads(self.database, self.media, self.locks)
        self.cases = Cases(self.database)
        self.sources = Sources(self.database)
        self.outputs = Outputs(self.database)
        self.notes = Notes(self.database)
        self.feeds = Feeds(self.database)
        self.watches = Watches(self.database)
        self.traces = Traces(self.database)
        self.deletions = Deletions(self.database, self.media)
        self.digests = Digests(self.database, self.timeline)
        self._timeline = lru_cache(maxsize=16)(self._load_timeline)

    def add_case(self, case: Case, kind: Kind, name: str, evidence: Evidence, procedure: str | None = None) -> Case:
        """Add a case together with its first evidence, or nothing at all."""
        with self.database.write() as connection:
            insert_case(connection, case)
            insert_source(connection, case.id, kind, name, evidence, procedure)
            added = select_case(connection, case.id)
        self.digests.renew(added.id)
        return added

    def delete_case(self, case_id: str) -> None:
        """Conversations about all cases go too, as their answers name this one."""
        case = self.cases.get(case_id)
        with self.database.read() as connection:
            has_conversations = has_library(connection)
        if has_conversations:
            self.deletions.delete(LIBRARY_ID)
        self.deletions.delete(case.id)

    def timeline(self, case_id: str, procedure: str | None = None) -> Timeline:
        """Given a `procedure`, the timeline as it would be if the case named that one."""
        case = self.cases.get(case_id)
        return self._timeline(case.id, procedure or case.procedure, (case.created_at, case.revision, case.duration))

    def shapes(self, lane: Lane, within: Spans, *, masks: bool = False, unsure: bool = False) -> list[Shape]:
        """A label's boxes or masks in time order, from whichever source decides each moment.

        They are those of the time in which it is present, or else `unsure`.
        """
        with self.database.read() as connection:
            return select_shapes(connection, lane, within, masks, unsure)

    def close(self) -> None:
        self.deletions.close()
        self.database.close()

    def _load_timeline(self, case_id: str, procedure: str | None, version: object) -> Timeline:
        with self.database.read() as connection:
            sources = select_sources(connection, case_id)
            ids = [source.id for source in sources]
            return Timeline(
                select_case(connection, case_id).model_copy(update={"procedure": procedure}),
                sources,
                _rows(connection, tables.coverage, ids, Coverage),
                _rows(connection, tables.findings, ids, Finding),
            )


def _rows(
    connection: Connection, table: Table, source_ids: Sequence[int], kind: type[Row]
) -> Iterator[tuple[int, Row]]:
    query = select(table.c.source_id, *(table.c[field.name] for field in fields(kind)))
    for source_id, *values in connection.execute(query.where(table.c.source_id.in_(source_ids))).all():
        yield source_id, kind(*values)
