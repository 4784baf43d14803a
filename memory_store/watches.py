"""Watches: yes-or-no queries that are pinned to a live case, with the moments at which they turned true."""

import builtins
import time
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import delete, func, insert, select, update

from memory_store import tables
from memory_store.cases import new_id, select_case
from memory_store.database import Database
from perception.errors import NotFoundError, TooLargeError

MAX_WATCHES = 16

_c = tables.watches.c


class Watch(BaseModel):
    id: str = Field(default_factory=new_id)
    case_id: str
    query: str
    reading: str
    """The query in words."""
    value: bool | None = None
    """As it was last evaluated. Null if the evidence leaves it open."""
    text: str = ""
    """The answer that gave that value."""
    marks: list[float] = Field(default_factory=list)
    """The times at which it turned true."""
    created_at: float = Field(default_factory=time.time)


class Watches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, watch: Watch) -> Watch:
        with self._database.write() as connection:
            select_case(connection, watch.case_id, lock=True)
            if connection.execute(select(func.count()).where(_c.case_id == watch.case_id)).scalar_one() >= MAX_WATCHES:
                raise TooLargeError(f"A case can have at most {MAX_WATCHES} watches.")
            connection.execute(insert(tables.watches).values(dict(watch)))
        return watch

    def list(self, case_id: str) -> builtins.list[Watch]:
        query = select(tables.watches).where(_c.case_id == case_id).order_by(_c.created_at)
        with self._database.read() as connection:
            return [Watch(**row) for row in connection.execute(query).mappings()]

    def update(self, watch_id: str, **changes: Any) -> None:
        with self._database.write() as connection:
            connection.execute(update(tables.watches).where(_c.id == watch_id).values(changes))

    def remove(self, case_id: str, watch_id: str) -> Watch:
        statement = delete(tables.watches).where(_c.case_id == case_id, _c.id == watch_id).returning(tables.watches)
        with self._database.write() as connection:
            if row := connection.execute(statement).mappings().first():
                return Watch(**row)
        raise NotFoundError(f"This case has no watch {watch_id[:80]!r}.")
