"""Live feeds: the parts of footage that have arrived, and evidence that grows.

A take is footage without a break. Its parts, joined in order, are one video file.
"""

import builtins
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select, update

from memory_store import tables
from memory_store.cases import Case, insert_case, select_case
from memory_store.database import Database
from memory_store.sources import Source, insert_shapes
from perception.errors import InputError
from perception.evidence import Coverage, Evidence, Finding
from perception.spans import Spans

_feed, _part, _case = tables.feeds.c, tables.feed_parts.c, tables.cases.c


@dataclass(frozen=True)
class Feed:
    """It exists while its case is live. Its times are the clock's."""

    case_id: str
    parts: int
    size: int
    heard_at: float
    """When its sender last sent a part, or asked for patience."""
    shown_at: float | None
    """When the newest footage that has evidence arrived."""
    ended: bool
    problem: str | None


@dataclass(frozen=True)
class Part:
    case_id: str
    number: int
    start: float | None
    """If it begins a take, that take's time in the recording."""
    size: int
    received_at: float

    @property
    def key(self) -> str:
        return f"{folder(self.case_id)}/{self.number}"


def folder(case_id: str) -> str:
    """In the media, for what is needed only while the case is live."""
    return f"{case_id}/live"


class Feeds:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, case: Case) -> Case:
        with self._database.write() as connection:
            insert_case(connection, case)
            connection.execute(insert(tables.feeds).values(asdict(Feed(case.id, 0, 0, time.time(), None, False, None))))
        return case

    def get(self, case_id: str) -> Feed | None:
        return next(iter(self._select(_feed.case_id == case_id)), None)

    def list(self) -> builtins.list[Feed]:
        return self._select()

    def update(self, case_id: str, **changes: Any) -> None:
        with self._database.write() as connection:
            connection.execute(update(tables.feeds).where(_feed.case_id == case_id).values(changes))

    def add(self, part: Part) -> None:
        """Record the next part, which is in the media already."""
        is_next = _feed.case_id == part.case_id, _feed.parts == part.number, ~_feed.ended
        changes = {"parts": part.number + 1, "size": _feed.size + part.size, "heard_at": part.received_at}
        with self._database.write() as connection:
            select_case(connection, part.case_id, lock=True)
            if not connection.execute(update(tables.feeds).where(*is_next).values(changes)).rowcount:
                raise InputError("The feed has ended, or another sender has taken it over.")
            connection.execute(insert(tables.feed_parts).values(asdict(part)))

    def parts(self, case_id: str, first: int = 0, limit: int | None = None) -> builtins.list[Part]:
        return self._parts(_part.case_id == case_id, _part.number >= first, limit=limit)

    def takes(self, case_id: str) -> builtins.list[Part]:
        """The first part of each."""
        return self._parts(_part.case_id == case_id, _part.start.is_not(None))

    def publish(self, source: Source, added: Sequence[Evidence], until: float, shown_at: float | None) -> None:
        """Add to the evidence, which then reaches to `until`. Nothing that is there changes."""
        grown = {"duration": until, "revision": _case.revision + 1}
        with self._database.write() as connection:
            select_case(connection, source.case_id, lock=True)
            connection.execute(update(tables.cases).where(_case.id == source.case_id).values(grown))
            if shown_at:
                news = {"shown_at": shown_at, "problem": None}
                connection.execute(update(tables.feeds).where(_feed.case_id == source.case_id).values(news))
            for evidence in added:
                for span in evidence.coverage:
                    _extend(connection, tables.coverage, source, span, tables.coverage.c.state == span.state)
                for found in evidence.findings:
                    c = tables.findings.c
                    is_as_likely = c.score >= 0.5 if found.score >= 0.5 else c.score < 0.5
                    alike = c.label == found.label, c.unsure == found.unsure, is_as_likely
                    _extend(connection, tables.findings, source, found, *alike)
                insert_shapes(connection, source.id, evidence.shapes)

    def seal(self, case_id: str, gaps: Spans, **footage: Any) -> Case:
        """The case gets its recording, in place of the parts."""
        with self._database.write() as connection:
            select_case(connection, case_id, lock=True)
            connection.execute(update(tables.cases).where(_case.id == case_id).values(footage))
            connection.execute(delete(tables.feed_parts).where(_part.case_id == case_id))
            for start, end in gaps:
                connection.execute(insert(tables.gaps).values(case_id=case_id, start=start, end=end))
            return select_case(connection, case_id)

    def close(self, case_id: str, **changes: Any) -> None:
        """The case is no longer live, and has the `outcome` among these changes."""
        with self._database.write() as connection:
            connection.execute(update(tables.cases).where(_case.id == case_id).values(changes))
            connection.execute(delete(tables.feeds).where(_feed.case_id == case_id))

    def gaps(self, case_id: str) -> Spans:
        """Where the feed of a finished case was interrupted."""
        query = select(tables.gaps.c.start, tables.gaps.c.end).where(tables.gaps.c.case_id == case_id)
        with self._database.read() as connection:
            return Spans((start, end) for start, end in connection.execute(query))

    def _select(self, *conditions: ColumnElement[bool]) -> builtins.list[Feed]:
        with self._database.read() as connection:
            return [Feed(**row) for row in connection.execute(select(tables.feeds).where(*conditions)).mappings()]

    def _parts(self, *conditions: ColumnElement[bool], limit: int | None = None) -> builtins.list[Part]:
        query = select(tables.feed_parts).where(*conditions).order_by(_part.number).limit(limit)
        with self._database.read() as connection:
            return [Part(**row) for row in connection.execute(query).mappings()]


def _extend(
    connection: Connection, table: Table, source: Source, span: Coverage | Finding, *alike: ColumnElement[bool]
) -> None:
    """Lengthen the row that it follows on from, so that rows count episodes and not samples. That keeps its score."""
    c = table.c
    before = c.source_id == source.id, c.task == span.task, c.end == span.start, *alike
    if not connection.execute(update(table).where(*before).values(end=span.end)).rowcount:
        connection.execute(insert(table).values(**asdict(span), source_id=source.id))
