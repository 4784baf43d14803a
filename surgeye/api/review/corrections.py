"""Making, listing and undoing corrections."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from memory_store.corrections import Correction, Corrections
from perception.evidence import PHASE
from surgeye.api.common import Wired

router = APIRouter(prefix="/v1/cases/{case_id}/corrections", tags=["review"])

Seconds = Annotated[float, Field(ge=0, le=10**6, strict=True)]


class MovedBoundary(BaseModel):
    kind: Literal["boundary"]
    task: str = PHASE
    at: Seconds
    to: Seconds


class Ruling(BaseModel):
    kind: Literal["addition", "merge", "rejection", "confirmation"]
    task: str
    label: str
    start: Seconds
    end: Seconds


class Relabelling(BaseModel):
    kind: Literal["relabel"]
    task: str
    label: str
    start: Seconds
    end: Seconds
    to: str


class Resizing(BaseModel):
    kind: Literal["resize"]
    task: str
    label: str
    start: Seconds
    end: Seconds
    to: tuple[Seconds, Seconds] = Field(description="The episode's new start and end.")


class Reviewing(BaseModel):
    kind: Literal["review"]
    task: str | None = Field(None, description="Without one, every task.")
    label: str | None = Field(None, description="Without one, every label of the task.")
    start: Seconds
    end: Seconds


Change = Annotated[MovedBoundary | Ruling | Relabelling | Resizing | Reviewing, Body(discriminator="kind")]

_METHODS = {
    "addition": "add",
    "boundary": "move_boundary",
    "confirmation": "confirm",
    "merge": "merge",
    "rejection": "reject",
    "relabel": "relabel",
    "resize": "resize",
    "review": "review",
}


@router.get("")
def list_corrections(case_id: str, service: Wired) -> list[Correction]:
    """Newest first."""
    return Corrections(service.store, service.case(case_id).id).list()


@router.post("")
def add_correction(case_id: str, change: Change, service: Wired) -> Correction:
    """Edit the timeline, wholly or not at all. Answers use the correction from now on, and say so."""
    make = getattr(Corrections(service.store, service.case(case_id).id), _METHODS[change.kind])
    return make(**change.model_dump(exclude={"kind"}))


@router.delete("/{correction_id}")
def undo_correction(case_id: str, correction_id: int, service: Wired) -> Correction:
    return Corrections(service.store, service.case(case_id).id).undo(correction_id)
