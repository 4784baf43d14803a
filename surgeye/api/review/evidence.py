"""A case's evidence, laid out for drawing."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from memory_store.corrections import Correction, Corrections
from perception.errors import InputError
from perception.evidence import Shape
from perception.procedure import Procedure
from surgeye.api.common import Wired
from surgeye.api.review.suggestions import suggestions
from surgeye.exports.lanes import TaskView, task_views
from surgeye.exports.shapes import shapes_between

router = APIRouter(prefix="/v1/cases/{case_id}", tags=["review"])

MAX_WINDOW = 120
Seconds = Annotated[float, Query(ge=0, le=10**6)]


class Lanes(BaseModel):
    tasks: list[TaskView]
    corrections: list[Correction]
    suggestions: list[str]
    procedure: Procedure
    withheld: str | None


@router.get("/lanes")
def get_lanes(case_id: str, service: Wired) -> Lanes:
    """The timeline by task and label, with its gaps, its corrections and questions that suit it."""
    timeline = service.timeline(case_id)
    corrections = Corrections(service.store, case_id).list()
    return Lanes(
        tasks=task_views(timeline),
        corrections=corrections,
        suggestions=suggestions(timeline),
        procedure=timeline.procedure,
        withheld=timeline.why_withheld,
    )


@router.get("/shapes")
def get_shapes(case_id: str, start: Seconds, end: Seconds, service: Wired, unsure: bool = False) -> list[Shape]:
    """The boxes and masks in a window of up to two minutes. A mask spans the frame, at a size of its own.

    They are those of the labels that are present, or else `unsure`.
    """
    if not 0 < end - start <= MAX_WINDOW:
        raise InputError(f"`end` must come after `start`, by at most {MAX_WINDOW} seconds.")
    return shapes_between(service.store, service.timeline(case_id), start, end, unsure=unsure)
