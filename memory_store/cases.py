"""Cases: one recording or label file each."""

import builtins
import time
import uuid
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from memory_store import tables
from memory_store.database import Database
from perception.errors import NotFoundError

Status = Literal["queued", "analyzing", "ready", "failed"]


def new_id() -> str:
    return uuid.uuid4().hex[:16]


class Case(BaseModel):
    """An operation, and how far its analysis has come."""

    id: str = Field(default_factory=new_id)
    name: str
    procedure: str | None = None
    status: Status = "queued"
    progress: float = 0.0
    duration: float
    error: str | None = None
    width: int | None = None
    height: int | None = None
    """The size of the footage; None for a case that has only labels."""
    created_at: float = Field(default_factory=time.time)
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
        with self._database.read() as connection:
            return select_case(connection, case_id)

    def list(self, status: Status | None = None) -> builtins.list[Case]:
        """Newest first."""
        return self._select(tables.cases.c.status == status) if status else self._select()

    def with_fingerprint(self, fingerprint: str) -> builtins.list[Case]:
        return self._select(tables.cases.c.fingerprint == fingerprint)

    def update(self, case_id: str, **changes: Any) -> Case:
        with self._database.write() as connection:
            connection.execute(update(tables.cases).where(tables.cases.c.id == case_id).values(changes))
            return select_case(connection, case_id)

    def delete(self, case_id: str) -> None:
        """Remove the case's rows. `Store.delete_case` removes its footage too."""
        with self._database.write() as connection:
            connection.execute(delete(tables.cases).where(tables.cases.c.id == case_id))

    def _select(self, *conditions: ColumnElement[bool]) -> builtins.list[Case]:
        query = select(tables.cases).where(*conditions).order_by(tables.cases.c.created_at.desc())
        with self._database.read() as connection:
            return [Case(**row) for row in connection.execute(query).mappings()]


def insert_case(connection: Connection, case: Case) -> None:
    connection.execute(insert(tables.cases).values(dict(case)))


def select_case(connection: Connection, case_id: str, *, lock: bool = False) -> Case:
    query = select(tables.cases).where(tables.cases.c.id == case_id)
    row = connection.execute(query.with_for_update() if lock else query).mappings().first()
    if row is None:
        raise NotFoundError(f"There is no case {case_id[:80]!r}.")
    return Case(**row)
