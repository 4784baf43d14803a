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
    kind: Literal["rejection", "confirmation"]
    task: str
    label: str
    start: Seconds
    end: Seconds


@router.get("")
def list_corrections(case_id: str, service: Wired) -> list[Correction]:
    """Newest first."""
    return Corrections(service.store, service.case(case_id).id).list()


@router.post("")
def add_correction(
    case_id: str, change: Annotated[MovedBoundary | Ruling, Body(discriminator="kind")], service: Wired
) -> Correction:
    """Move a phase boundary, reject a finding, or confirm an unsure one. Answers use it from now on, and say so."""
    corrections = Corrections(service.store, service.case(case_id).id)
    if isinstance(change, MovedBoundary):
        return corrections.move_boundary(change.at, change.to, change.task)
    rule = corrections.confirm if change.kind == "confirmation" else corrections.reject
    return rule(change.task, change.label, change.start, change.end)


@router.delete("/{correction_id}")
def undo_correction(case_id: str, correction_id: int, service: Wired) -> Correction:
    return Corrections(service.store, service.case(case_id).id).undo(correction_id)
