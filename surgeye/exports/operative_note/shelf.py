"""The templates to choose from: those that come with SurgEye, under those that users have saved."""

import builtins
import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from memory_store import note_templates
from memory_store.store import Store
from perception.errors import InputError, NotFoundError
from perception.procedure_names import same_procedure
from surgeye.exports.operative_note.syntax import parse

GENERAL = "general"
MAX_TEMPLATES = 200
_BUILT_IN = Path(__file__).with_name("templates")


class NoteTemplate(BaseModel):
    name: str
    text: str
    origin: Literal["built-in", "edited", "own"] = Field(description="Deleting an `edited` one restores the original.")


class NoteTemplates:
    """A name is the same in any letter case."""

    def __init__(self, store: Store) -> None:
        self._database = store.database

    def list(self) -> builtins.list[NoteTemplate]:
        built_in = {path.stem: path.read_text(encoding="utf-8") for path in _BUILT_IN.glob("*.txt")}
        saved = note_templates.saved(self._database)
        return [
            NoteTemplate(
                name=name,
                text=text,
                origin="own" if name not in built_in else "edited" if name in saved else "built-in",
            )
            for name, text in sorted((built_in | saved).items())
        ]

    def get(self, name: str) -> NoteTemplate:
        known = {template.name: template for template in self.list()}
        if _key(name) not in known:
            raise NotFoundError(f"There is no note template {name[:80]!r}. Choose from {', '.join(known)}.")
        return known[_key(name)]

    def for_procedure(self, procedure: str | None) -> NoteTemplate:
        """The one that is named after the procedure, with a user's before ours, or else the general one."""
        fitting = [template for template in self.list() if procedure and same_procedure(template.name, procedure)]
        return min(fitting, key=lambda template: template.origin == "built-in", default=None) or self.get(GENERAL)

    def save(self, name: str, text: str) -> NoteTemplate:
        """Adds or replaces a template. One with a mistake is refused, and the stored one stays."""
        if not re.fullmatch(r"\w[\w .-]{0,63}", key := _key(name)):
            raise InputError("A template's name is up to 64 letters, digits, spaces, dots and hyphens.")
        parse(text)
        if len(note_templates.saved(self._database).keys() - {key}) >= MAX_TEMPLATES:
            raise InputError(f"There are {MAX_TEMPLATES} templates, which is the limit. Delete one first.")
        note_templates.save(self._database, key, text)
        return self.get(key)

    def delete(self, name: str) -> None:
        if (template := self.get(name)).origin == "built-in":
            raise InputError(f"The template {template.name!r} comes with SurgEye. It can be edited, but not deleted.")
        note_templates.remove(self._database, template.name)


def _key(name: str) -> str:
    return " ".join(name.lower().split())
