"""Sources of evidence, and writing what they found."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, count, islice
from typing import Any, Literal

from pydantic import TypeAdapter
from sqlalchemy import Connection, Table, delete, insert, select, update

from memory_store import tables
from memory_store.cases import select_case
from memory_store.database import Database
from perception.errors import NotFoundError
from perception.evidence import Coverage, Evidence, Label, Shape
from perception.spans import Spans

Kind = Literal["correction", "import", "pack"]
_PRECEDENCE: tuple[Kind, ...] = ("correction", "import", "pack")
_LABELS = TypeAdapter(dict[str, list[Label]])


@dataclass(frozen=True)
class Source:
    """A pack, a label file or a user's correction, as applied to one case."""

    id: int
    case_id: str
    kind: Kind
    name: str
    procedure: str | None
    """The procedure that it assumes when the case names none, and no recogniser has taken it on."""
    labels: dict[str, list[Label]]
    created_at: float

    @property
    def title(self) -> str:
        """How citations name it."""
        return f"{self.kind}:{self.name}"


class Sources:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, case_id: str, kind: Kind, name: str, evidence: Evidence, procedure: str | None = None) -> Source:
        """Store a source with its evidence. If the case has it already, that one is returned unchanged."""
        with self._database.write() as connection:
            return insert_source(connection, case_id, kind, name, evidence, procedure)

    def of(self, case_id: str) -> list[Source]:
        with self._database.read() as connection:
            return select_sources(connection, case_id)

    def remove(self, source: Source) -> None:
        with self._database.write() as connection:
            _revise(connection, source.case_id)
            connection.execute(delete(tables.sources).where(tables.sources.c.id == source.id))

    def replace(self, source: Source, task: str, evidence: Evidence) -> None:
        """Swap in a new run of the temporal stage. Masks and failures come from the per-frame stage, and stay."""
        with self._database.write() as connection:
            _revise(connection, source.case_id)
            for table, *derived in (
                (tables.findings,),
                (tables.coverage, tables.coverage.c.state != "failed"),
                (tables.shapes, tables.shapes.c.mask.is_(None)),
            ):
                connection.execute(delete(table).where(table.c.source_id == source.id, table.c.task == task, *derived))
            _insert_evidence(connection, source.id, evidence)

    def mark_failed(self, source: Source, tasks: Sequence[str], start: float, end: float) -> None:
        """Record why a span has no evidence. It stops mattering once the span is analysed."""
        failures = Evidence(coverage=[Coverage(task, start, end, "failed") for task in tasks])
        with self._database.write() as connection:
            _revise(connection, source.case_id)
            _insert_evidence(connection, source.id, failures)

    def interpreted(self, source: Source, task: str) -> Spans:
        """The time that the temporal stage has been over."""
        c = tables.coverage.c
        query = select(c.start, c.end).where(c.source_id == source.id, c.task == task, c.state != "failed")
        with self._database.read() as connection:
            return Spans((start, end) for start, end in connection.execute(query))


def select_sources(connection: Connection, case_id: str) -> list[Source]:
    """In order of precedence: corrections, then imports, then packs, and the newest first of each."""
    rows = connection.execute(select(tables.sources).where(tables.sources.c.case_id == case_id)).mappings()
    found = [Source(**{**row, "labels": _LABELS.validate_python(row["labels"])}) for row in rows]
    return sorted(found, key=lambda source: (_PRECEDENCE.index(source.kind), -source.id))


def insert_source(
    connection: Connection, case_id: str, kind: Kind, name: str, evidence: Evidence, procedure: str | None
) -> Source:
    select_case(connection, case_id, lock=True)
    for source in select_sources(connection, case_id):
        if (source.kind, source.name) == (kind, name):
            return source
    _revise(connection, case_id)
    fields: dict[str, Any] = {"case_id": case_id, "kind": kind, "name": name, "procedure": procedure}
    fields["created_at"] = time.time()
    statement = insert(tables.sources).values(**fields, labels=_LABELS.dump_python(evidence.labels, mode="json"))
    source_id = connection.execute(statement.returning(tables.sources.c.id)).scalar_one()
    _insert_evidence(connection, source_id, evidence)
    return Source(id=source_id, labels=evidence.labels, **fields)


def free_name(connection: Connection, case_id: str, kind: Kind, name: str) -> str:
    """A source is known by its name, and the same correction can be made more than once."""
    c = tables.sources.c
    taken = set(connection.scalars(select(c.name).where(c.case_id == case_id, c.kind == kind)))
    return next(each for each in chain([name], (f"{name} ({n})" for n in count(2))) if each not in taken)


def insert_shapes(connection: Connection, source_id: int, shapes: Iterable[Shape]) -> None:
    rows = (asdict(shape) | dict(zip(("x1", "y1", "x2", "y2"), shape.box, strict=True)) for shape in shapes)
    _insert_rows(connection, tables.shapes, source_id, rows)


def _insert_evidence(connection: Connection, source_id: int, evidence: Evidence) -> None:
    _insert_rows(connection, tables.coverage, source_id, map(asdict, evidence.coverage))
    _insert_rows(connection, tables.findings, source_id, map(asdict, evidence.findings))
    insert_shapes(connection, source_id, evidence.shapes)


def _insert_rows(connection: Connection, table: Table, source_id: int, rows: Iterable[dict[str, Any]]) -> None:
    owned = (row | {"source_id": source_id} for row in rows)
    while batch := list(islice(owned, 2000)):
        connection.execute(insert(table), batch)


def _revise(connection: Connection, case_id: str) -> None:
    """Outdate cached timelines. The row lock also queues the case's other writers behind this one."""
    c = tables.cases.c
    if not connection.execute(update(tables.cases).where(c.id == case_id).values(revision=c.revision + 1)).rowcount:
        raise NotFoundError(f"There is no case {case_id!r}.")
