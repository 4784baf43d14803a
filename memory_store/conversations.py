"""A case's conversations, as a list to choose from."""

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from memory_store import tables
from memory_store.database import Database
from memory_store.traces import TraceSummary

_c = tables.traces.c


class Conversation(BaseModel):
    id: str
    case_id: str
    question: str = Field(description="The one that it began with.")
    turns: int
    updated_at: float


def conversations_of(database: Database, case_id: str, limit: int, offset: int = 0) -> list[Conversation]:
    """The one with the latest question comes first."""
    own, opening = tables.conversations.c, tables.traces.alias().c
    question = select(opening.question).where(opening.conversation_id == own.id).order_by(opening.created_at).limit(1)
    updated_at = func.max(_c.created_at).label("updated_at")
    columns = own.id, own.case_id, question.scalar_subquery().label("question"), func.count().label("turns"), updated_at
    query = select(*columns).join_from(tables.conversations, tables.traces).where(own.case_id == case_id)
    query = query.group_by(own.id).order_by(updated_at.desc()).limit(limit).offset(offset)
    with database.read() as connection:
        return [Conversation(**row) for row in connection.execute(query).mappings()]


def turns_of(database: Database, case_id: str, conversation_id: str, limit: int) -> list[TraceSummary]:
    """Its last turns, oldest first."""
    own = tables.conversations.c
    columns = [_c[name] for name in TraceSummary.model_fields if name in _c]
    query = select(*columns, own.case_id).join_from(tables.traces, tables.conversations)
    query = query.where(own.id == conversation_id, own.case_id == case_id).order_by(_c.created_at.desc()).limit(limit)
    with database.read() as connection:
        return [TraceSummary(**row) for row in connection.execute(query).mappings()][::-1]
