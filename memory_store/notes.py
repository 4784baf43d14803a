"""Notes: what people remark on a moment of a case. They are not evidence, so no answer rests on them."""

import builtins
from time import time as now

from pydantic import BaseModel
from sqlalchemy import delete, func, insert, select

from memory_store import tables
from memory_store.cases import select_case
from memory_store.database import Database
from perception.errors import InputError, NotFoundError
from perception.spans import clock

MAX_TEXT = 4000
MAX_AUTHOR = 100

_c = tables.notes.c


class Note(BaseModel):
    id: int
    case_id: str
    time: float
    text: str
    author: str | None
    created_at: float


class Notes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, case_id: str, time: float, text: str, author: str | None = None) -> Note:
        text, author = text.strip(), " ".join((author or "").split())
        if not 0 < len(text) <= MAX_TEXT or len(author) > MAX_AUTHOR:
            raise InputError(f"A note has 1 to {MAX_TEXT:,} characters, and its author's name at most {MAX_AUTHOR}.")
        with self._database.write() as connection:
            duration = select_case(connection, case_id, lock=True).duration
            if not 0 <= time <= duration:
                raise InputError(f"A note's time must lie in the recording, which ends at {clock(duration)}.")
            fields = {"case_id": case_id, "time": time, "text": text, "author": author or None, "created_at": now()}
            added = connection.execute(insert(tables.notes).values(fields).returning(tables.notes))
            return Note(**added.mappings().one())

    def list(self, case_id: str | None = None, search: str = "") -> builtins.list[Note]:
        """By case and time, those whose text or author holds every word of `search`, in any letter case."""
        query = select(tables.notes).order_by(_c.case_id, _c.time, _c.id)
        with self._database.read() as connection:
            rows = connection.execute(query.where(_c.case_id == case_id) if case_id else query).mappings().all()
        words = search.casefold().split()  # SQLite folds the case of ASCII letters only.
        texts = (f"{row['text']} {row['author'] or ''}".casefold() for row in rows)
        return [Note(**row) for row, text in zip(rows, texts, strict=True) if all(word in text for word in words)]

    def remove(self, case_id: str, note_id: int) -> Note:
        statement = delete(tables.notes).where(_c.case_id == case_id, _c.id == note_id).returning(tables.notes)
        with self._database.write() as connection:
            if row := connection.execute(statement).mappings().first():
                return Note(**row)
        raise NotFoundError(f"This case has no note {note_id}.")

    def version(self, case_id: str) -> str:
        """It differs whenever the case's notes do, since an id is never used again."""
        query = select(func.count(), func.max(_c.id)).where(_c.case_id == case_id)
        with self._database.read() as connection:
            return "{}:{}".format(*connection.execute(query).one())
