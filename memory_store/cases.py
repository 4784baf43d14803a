"""Cases: one recording or label file each."""

import builtins
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, RowMapping, exc, func, insert, select, update

from memory_store import tables
from memory_store.database import Database
from memory_store.details import Detail, Details, changed, checked_name
from perception.errors import InputError, NotFoundError
from perception.procedure import Recognition

Status = Literal["live", "queued", "analyzing", "ready", "failed"]
"""The store reads a case without an outcome as `queued`. Only its job knows that it is `analyzing`."""

LIBRARY_ID = "all"
"""Stands for every case at once. A hidden row of this id owns the conversations about them."""

_c = tables.cases.c


def new_id() -> str:
    return uuid.uuid4().hex[:16]


class Case(BaseModel):
    """An operation, and how far its analysis has come."""

    id: str = Field(default_factory=new_id)
    name: str
    procedure: str | None = None
    """The one that a person named."""
    recognition: Recognition | None = None
    """None until a pack with a recogniser takes the case on."""
    status: Status = "queued"
    progress: float = 0.0
    duration: float
    error: str | None = None
    width: int | None = None
    height: int | None = None
    """The size of the footage; None for a case that has only labels."""
    created_at: float = Field(default_factory=time.time)
    metadata: Details = Field(default_factory=dict)
    """Its details, such as the surgeon or the date."""
    parts: list[str] = Field(default_factory=list, exclude=True)
    """Media keys of the recording's files, in order."""
    fingerprint: str | None = Field(default=None, exclude=True)
    """Identifies the content, so that the same file is never analysed twice."""
    revision: int = Field(default=0, exclude=True)
    """Goes up whenever the evidence changes."""


class Cases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, case: Case) -> Case:
        with self._database.write() as connection:
            insert_case(connection, case)
        return case

    def get(self, case_id: str) -> Case:
        if case_id == LIBRARY_ID:
            raise NotFoundError(f"{LIBRARY_ID!r} stands for every case, which only a question or a query can be about.")
        with self._database.read() as connection:
            return select_case(connection, case_id)

    def list(self, status: Status | None = None) -> builtins.list[Case]:
        """Newest first."""
        return self._select(func.coalesce(_c.outcome, "queued") == status) if status else self._select()

    def with_fingerprint(self, fingerprint: str) -> builtins.list[Case]:
        return self._select(tables.cases.c.fingerprint == fingerprint)

    def counts(self) -> dict[Status, int]:
        with self._database.read() as connection:
            query = select(_c.outcome, func.count()).where(_c.id != LIBRARY_ID).group_by(_c.outcome)
            rows = connection.execute(query).all()
        return dict.fromkeys(get_args(Status), 0) | {outcome or "queued": count for outcome, count in rows}

    def with_footage(self, fingerprint: str) -> builtins.list[Case]:
        """Those that were made from the same bytes, under any name."""
        return self._select(tables.cases.c.fingerprint.startswith(f"{fingerprint.partition(':')[0]}:"))

    def update(self, case_id: str, **changes: Any) -> Case:
        with self._database.write() as connection:
            connection.execute(update(tables.cases).where(tables.cases.c.id == case_id).values(changes))
            return select_case(connection, case_id)

    def describe(self, changes: Mapping[str, Mapping[str, Detail | None]], name: str | None = None) -> None:
        """Change the details of each case, by its id, and perhaps their name. Either all change or none does."""
        renamed = {} if name is None else {"name": checked_name(name)}
        with self._database.write() as connection:
            for case_id in sorted(changes):
                case = select_case(connection, case_id, lock=True)
                try:
                    details = changed(case.metadata, changes[case_id])
                except InputError as error:
                    raise InputError(f"{case.name}: {error}" if len(changes) > 1 else str(error)) from None
                connection.execute(update(tables.cases).where(_c.id == case_id).values(metadata=details, **renamed))

    def name_procedure(self, case_id: str, procedure: str | None, fingerprint: str | None) -> Case:
        return self.update(case_id, procedure=procedure, fingerprint=fingerprint, revision=_c.revision + 1)

    def set_recognition(self, case_id: str, recognition: Recognition) -> None:
        self.update(case_id, recognition=asdict(recognition), revision=_c.revision + 1)

    def report_progress(self, case_id: str, share: float) -> bool:
        """False if the case has an outcome by now, or is gone."""
        return self._update_unfinished(case_id, progress=share)

    def mark_ready(self, case_id: str) -> Case:
        return self.update(case_id, outcome="ready", progress=1.0, error=None)

    def mark_failed(self, case_id: str, error: str) -> None:
        """An earlier outcome stands."""
        self._update_unfinished(case_id, outcome="failed", error=error)

    def reopen(self, case_id: str) -> None:
        """Forget the outcome, so that the case is analysed again."""
        self.update(case_id, outcome=None, error=None)

    def _update_unfinished(self, case_id: str, **changes: Any) -> bool:
        statement = update(tables.cases).where(_c.id == case_id, _c.outcome.is_(None)).values(changes)
        with self._database.write() as connection:
            return bool(connection.execute(statement).rowcount)

    def _select(self, *conditions: ColumnElement[bool]) -> builtins.list[Case]:
        query = select(tables.cases).where(_c.id != LIBRARY_ID, *conditions).order_by(_c.created_at.desc())
        with self._database.read() as connection:
            return [_case(row) for row in connection.execute(query).mappings()]


def insert_case(connection: Connection, case: Case) -> None:
    row = dict(case)
    status = row.pop("status")
    outcome = None if status in ("queued", "analyzing") else status
    connection.execute(insert(tables.cases).values(**row, outcome=outcome))


def has_library(connection: Connection) -> bool:
    return bool(connection.scalar(select(_c.id).where(_c.id == LIBRARY_ID)))


def insert_library(connection: Connection) -> None:
    if not has_library(connection):
        with suppress(exc.IntegrityError), connection.begin_nested():  # Another process may be quicker.
            insert_case(connection, Case(id=LIBRARY_ID, name="All cases", status="ready", duration=0))


def select_case(connection: Connection, case_id: str, *, lock: bool = False) -> Case:
    query = select(tables.cases).where(tables.cases.c.id == case_id)
    row = connection.execute(query.with_for_update() if lock else query).mappings().first()
    if row is None:
        raise NotFoundError(f"There is no case {case_id[:80]!r}.")
    return _case(row)


def _case(row: RowMapping) -> Case:
    return Case(**row, status=row["outcome"] or "queued")
