"""A case's evidence, laid out for drawing."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from memory_store.cases import Case
from memory_store.corrections import Correction, corrections_of
from memory_store.naming import COMMON_TASKS
from perception.errors import InputError
from perception.evidence import Shape
from perception.procedure import Procedure
from surgeye.api.common import Wired
from surgeye.api.review.suggestions import suggestions
from surgeye.exports.lanes import TaskView, in_reading_order, name, task_title, task_views
from surgeye.exports.shapes import shapes_between

router = APIRouter(prefix="/v1/cases/{case_id}", tags=["review"])

MAX_WINDOW = 120
Seconds = Annotated[float, Query(ge=0, le=10**6)]


class TaskLabels(BaseModel):
    task: str
    title: str
    names: dict[str, str] = Field(description="By label.")


class Lanes(BaseModel):
    revision: int
    tasks: list[TaskView]
    labels: list[TaskLabels] = Field(description="What a reviewer can choose from, with the tasks that have none yet.")
    corrections: list[Correction]
    suggestions: list[str]
    procedure: Procedure
    withheld: str | None


class State(BaseModel):
    case: Case
    revision: int = Field(description="It goes up whenever the evidence changes.")
    notes: str = Field(description="It changes whenever the notes do.")


@router.get("/state")
def get_state(case_id: str, service: Wired) -> State:
    """Cheap enough to poll, to learn when the lanes or the notes need fetching again."""
    case = service.case(case_id)
    return State(case=case, revision=case.revision, notes=service.store.notes.version(case.id))


@router.get("/lanes")
def get_lanes(case_id: str, service: Wired) -> Lanes:
    """The timeline by task and label, with its gaps, its corrections and questions that suit it."""
    timeline = service.timeline(case_id)
    names = {task: {label: name(label) for label in labels} for task, labels in timeline.labels.items()}
    offered = in_reading_order({*names, *COMMON_TASKS})
    return Lanes(
        revision=timeline.revision,
        tasks=task_views(timeline),
        labels=[TaskLabels(task=task, title=task_title(task), names=names.get(task, {})) for task in offered],
        corrections=corrections_of(timeline),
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
