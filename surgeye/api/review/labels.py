"""Importing a label file into a case, and setting the model against it."""

import shutil
import tempfile
from pathlib import Path
from typing import IO

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from memory_store.imports import import_into
from memory_store.sources import Source
from perception.datasets import read_case
from perception.errors import InputError, NotFoundError
from surgeye.api.common import UPLOADS, Wired
from surgeye.api.forms import UNLIMITED, form_schema, read_form
from surgeye.scoring import Scoring, score

router = APIRouter(prefix="/v1/cases/{case_id}", tags=["review"])

MAX_FILE = 100 * 2**20


class LabelFile(BaseModel):
    video: str | None = Field(None, max_length=200, description="Which video's labels, if the file has several.")
    fps: float | None = Field(None, gt=0, le=10_000, description="For a file that counts frames.")


class Import(BaseModel):
    id: int
    name: str
    created_at: float
    labels: dict[str, list[str]] = Field(description="By task.")


class NewImport(Import):
    renamed: dict[str, str] = Field(description="The case's own label for each name that the file has otherwise.")
    notes: list[str] = Field(description="Sentences on what was skipped or assumed.")


@router.get("/labels")
def list_imports(case_id: str, service: Wired) -> list[Import]:
    """Newest first, which is the order in which they count."""
    return [_import(source) for source in service.timeline(case_id).sources if source.kind == "import"]


@router.post(
    "/labels",
    max_body_size=UNLIMITED,
    openapi_extra={"requestBody": {"required": True, "content": form_schema(LabelFile, parts=False)}},
)
def add_import(case_id: str, request: Request, service: Wired) -> NewImport:
    """Where the labels speak, they replace the model. The same labels are stored only once."""
    case = service.case(case_id)
    with UPLOADS.take(), tempfile.TemporaryDirectory() as temporary:
        folder, paths = Path(temporary).resolve(), list[Path]()

        def keep(name: str, content: IO[bytes]) -> None:
            """Its ending picks the reader, and the rest of its name can name the video."""
            if paths:
                raise InputError("Send one label file at a time.")
            safe = "".join(c if c.isalnum() or c in "-_. " else "_" for c in name[-60:]).strip(". ")
            paths.append(folder / (safe or "labels.csv"))
            with paths[0].open("wb") as file:
                shutil.copyfileobj(content, file)

        form = read_form(request, LabelFile, keep, MAX_FILE)
        try:
            labelled = read_case("plain", paths[0], form.video, fps=form.fps)
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}/", "").replace(str(folder), paths[0].name)) from error
    source, renamed = import_into(service.store, case.id, "plain", labelled)
    notes = [note.replace(folder.name, paths[0].name) for note in labelled.notes]
    return NewImport(**dict(_import(source)), renamed=renamed, notes=notes)


@router.get("/scores")
def score_model(case_id: str, service: Wired) -> Scoring:
    """The model's findings beside the imported labels, for each task that both have."""
    return score(service.timeline(case_id))


@router.delete("/labels/{import_id}")
def remove_import(case_id: str, import_id: int, service: Wired) -> Import:
    """What lay under the labels shows again."""
    sources = [source for source in service.timeline(case_id).sources if source.kind != "correction"]
    found = next((source for source in sources if (source.kind, source.id) == ("import", import_id)), None)
    if found is None:
        raise NotFoundError(f"This case has no imported labels {import_id}.")
    if sources == [found] and not service.case(case_id).parts:
        raise InputError("These labels are all that the case has. Delete the case instead.")
    service.store.sources.remove(found)
    return _import(found)


def _import(source: Source) -> Import:
    labels = {task: [label.name for label in labels] for task, labels in source.labels.items()}
    return Import(id=source.id, name=source.name, created_at=source.created_at, labels=labels)
