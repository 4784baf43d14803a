"""Draft operative notes, and their templates."""

from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import BaseModel, Field

from surgeye.api.common import QUESTIONS, Wired
from surgeye.api.departures import Abandoned
from surgeye.exports.operative_note import NoteTemplate, NoteTemplates, OperativeNote, draft_note
from surgeye.exports.operative_note.syntax import MAX_LENGTH

router = APIRouter(prefix="/v1", tags=["exports"])

NoteFormat = Literal["json", "text", "html"]
_FORMS: dict[str, Any] = {
    "response_model": OperativeNote,
    "responses": {200: {"content": {"text/plain": {}, "text/html": {}}}},
}


class TemplateText(BaseModel):
    text: str = Field(max_length=MAX_LENGTH, examples=["The hook was in view for {duration(hook)}."])


@router.get("/cases/{case_id}/operative-note", **_FORMS)
def get_operative_note(
    case_id: str, service: Wired, abandoned: Abandoned, template: str | None = None, format: NoteFormat = "json"
) -> object:
    """A draft from the template of this name, or else from the one for the case's procedure."""
    with QUESTIONS.take():
        return _reply(draft_note(service, case_id, template, abandoned=abandoned), format)


@router.post("/cases/{case_id}/operative-note", **_FORMS)
def try_note_template(
    case_id: str, template: TemplateText, service: Wired, abandoned: Abandoned, format: NoteFormat = "json"
) -> object:
    """A draft from a template's text, which is not stored."""
    with QUESTIONS.take():
        return _reply(draft_note(service, case_id, text=template.text, abandoned=abandoned), format)


@router.get("/note-templates")
def list_note_templates(service: Wired) -> list[NoteTemplate]:
    return NoteTemplates(service.store).list()


@router.get("/note-templates/{name}")
def get_note_template(name: str, service: Wired) -> NoteTemplate:
    return NoteTemplates(service.store).get(name)


@router.put("/note-templates/{name}")
def save_note_template(name: str, template: TemplateText, service: Wired) -> NoteTemplate:
    """Add or replace a template. A mistake in it is a 422 that names the line."""
    return NoteTemplates(service.store).save(name, template.text)


@router.delete("/note-templates/{name}", status_code=204)
def delete_note_template(name: str, service: Wired) -> None:
    """For a built-in template that was edited, this brings the original back."""
    NoteTemplates(service.store).delete(name)


def _reply(note: OperativeNote, format: NoteFormat) -> object:
    if format == "text":
        disposition = f'attachment; filename="{note.file_name(".txt")}"'
        return PlainTextResponse(note.text, headers={"Content-Disposition": disposition})
    return HTMLResponse(note.html) if format == "html" else note
