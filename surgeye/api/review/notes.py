"""Writing, finding and deleting notes."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from memory_store.notes import MAX_AUTHOR, MAX_TEXT, Note
from surgeye.api.common import Wired
from surgeye.api.review.corrections import Seconds

router = APIRouter(prefix="/v1", tags=["review"])

Search = Annotated[str, Query(max_length=200, description="Words that a note's text or author must all hold.")]


class NewNote(BaseModel):
    time: Seconds
    text: str = Field(min_length=1, max_length=MAX_TEXT)
    author: str | None = Field(None, max_length=MAX_AUTHOR)


@router.get("/cases/{case_id}/notes")
def list_notes(case_id: str, service: Wired, q: Search = "") -> list[Note]:
    """In the order of their times."""
    return service.store.notes.list(service.case(case_id).id, q)


@router.post("/cases/{case_id}/notes")
def add_note(case_id: str, note: NewNote, service: Wired) -> Note:
    return service.store.notes.add(service.case(case_id).id, note.time, note.text, note.author)


@router.delete("/cases/{case_id}/notes/{note_id}")
def delete_note(case_id: str, note_id: Annotated[int, Path(ge=0, lt=2**31)], service: Wired) -> Note:
    return service.store.notes.remove(service.case(case_id).id, note_id)


@router.get("/notes")
def search_notes(service: Wired, q: Search = "") -> list[Note]:
    """The notes of every case."""
    return service.store.notes.list(search=q)
