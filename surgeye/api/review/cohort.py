"""The phases of many cases, to set side by side."""

from functools import lru_cache

from fastapi import APIRouter
from pydantic import BaseModel, Field

from memory_store.cases import Case
from memory_store.store import Store
from perception.errors import NotFoundError
from perception.evidence import PHASE
from surgeye.api.common import Wired
from surgeye.exports.figures import Figure, Figures
from surgeye.exports.lanes import TaskView, task_view

router = APIRouter(tags=["review"])

MAX_CASES = 200


class CasePhases(BaseModel):
    case: Case
    procedure: str | None = Field(description="The one that the case names, or else the one recognised or assumed.")
    phases: TaskView
    durations: dict[str, Figure] = Field(description="By phase, the answer to `duration(phase)`.")


@router.get("/v1/cohort")
def get_cohort(service: Wired) -> list[CasePhases]:
    """The newest 200 analysed cases that have phases."""
    found: list[CasePhases] = []
    for case in service.store.cases.list("ready"):
        if known := _phases(service.store, case.id, (case.created_at, case.revision)):
            procedure, phases, durations = known
            found.append(
                CasePhases(case=case, procedure=case.procedure or procedure, phases=phases, durations=durations)
            )
        if len(found) == MAX_CASES:
            break
    return found


@lru_cache(maxsize=2048)
def _phases(store: Store, case_id: str, version: object) -> tuple[str | None, TaskView, dict[str, Figure]] | None:
    try:
        timeline, figures = store.timeline(case_id), Figures(store, case_id)
        if not any(lane.present or lane.unsure for lane in timeline.lanes(PHASE)):
            return None
        durations = {label: figures.of("duration", PHASE, label) for label in timeline.labels[PHASE]}
    except NotFoundError:
        return None
    return timeline.procedure.name, task_view(timeline, PHASE), durations
