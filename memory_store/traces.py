"""Conversations, each a series of traces: one question, its answer and every step between."""

import builtins
import time
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Select, insert, select

from memory_store import tables
from memory_store.cases import LIBRARY_ID, insert_library, select_case
from memory_store.database import Database
from perception.errors import InputError, NotFoundError

TraceStatus = Literal["answered", "unavailable", "unclear", "failed"]


class TraceSummary(BaseModel):
    id: str
    case_id: str
    conversation_id: str
    question: str
    status: TraceStatus
    answer: dict[str, Any]
    at: float | None = None
    seconds: float
    created_at: float = Field(default_factory=time.time)


class Trace(TraceSummary):
    steps: list[dict[str, Any]]
    """Model calls and queries, in order."""


class Traces:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, trace: Trace) -> None:
        with self._database.write() as connection:
            if trace.case_id == LIBRARY_ID:
                insert_library(connection)
            select_case(connection, trace.case_id, lock=True)
            if not _conversation_exists(connection, trace.conversation_id, trace.case_id):
                connection.execute(insert(tables.conversations).values(id=trace.conversation_id, case_id=trace.case_id))
            connection.execute(insert(tables.traces).values(trace.model_dump(exclude={"case_id"})))

    def get(self, trace_id: str) -> Trace:
        with self._database.read() as connection:
            row = connection.execute(_query(Trace).where(tables.traces.c.id == trace_id)).mappings().first()
        if row is None:
            raise NotFoundError(f"There is no trace {trace_id[:80]!r}.")
        return Trace(**row)

    def list(
        self, case_id: str | None = None, status: TraceStatus | None = None, limit: int = 100, offset: int = 0
    ) -> builtins.list[TraceSummary]:
        """Newest first."""
        query = _query(TraceSummary).limit(limit).offset(offset)
        if case_id:
            query = query.where(tables.conversations.c.case_id == case_id)
        if status:
            query = query.where(tables.traces.c.status == status)
        with self._database.read() as connection:
            return [TraceSummary(**row) for row in connection.execute(query).mappings()]

    def recent(self, conversation_id: str, case_id: str, limit: int) -> builtins.list[Trace]:
        """A conversation's last turns, oldest first. An id that is not in use yet starts a new conversation."""
        c = tables.traces.c
        query = _query(Trace).where(c.conversation_id == conversation_id, c.status != "failed").limit(limit)
        with self._database.read() as connection:
            _conversation_exists(connection, conversation_id, case_id)
            return [Trace(**row) for row in connection.execute(query).mappings()][::-1]


def _query(model: type[TraceSummary]) -> Select[Any]:
    columns = [tables.traces.c[name] for name in model.model_fields if name != "case_id"]
    query = select(*columns, tables.conversations.c.case_id).join_from(tables.traces, tables.conversations)
    return query.order_by(tables.traces.c.created_at.desc())


def _conversation_exists(connection: Connection, conversation_id: str, case_id: str) -> bool:
    c = tables.conversations.c
    owner = connection.scalar(select(c.case_id).where(c.id == conversation_id))
    if owner not in (None, case_id):
        raise InputError(f"Conversation {conversation_id!r} is about another case.")
    return owner is not None
