"""A draft operative note: a template whose slots are queries. No language model writes any of it."""

from surgeye.exports.operative_note.drafting import draft_note
from surgeye.exports.operative_note.note import OperativeNote
from surgeye.exports.operative_note.shelf import NoteTemplate, NoteTemplates

__all__ = ["NoteTemplate", "NoteTemplates", "OperativeNote", "draft_note"]
