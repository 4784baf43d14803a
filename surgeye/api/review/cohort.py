"""Many cases side by side: their phases, a table of any measures, and learning curves."""

from functools import lru_cache, partial
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic import BaseModel, Field

from agent.deadline import Deadline
from memory_store.cases import Case
from memory_store.store import Store
from perception.errors import NotFoundError
from perception.evidence import PHASE
from skills.library import Library
from surgeye.api.common import Slots, Wired
from surgeye.api.departures import Abandoned
from surgeye.api.replies import binary, download
from surgeye.cohort.curves import Curves, curves
from surgeye.cohort.sheets import MEDIA_TYPES, Sheet, SheetFormat, curves_sheet, table_sheet
from surgeye.cohort.table import Cohort, Selection, cohort
from surgeye.exports.figures import Figure, Figures
from surgeye.exports.lanes import TaskView, task_view

router = APIRouter(prefix="/v1/cohort", tags=["review"])

_TABLES = Slots(16, "tables")


class CasePhases(BaseModel):
    case: Case
    procedure: str | None = Field(description="The one that the case names, or else the one recognised or assumed.")
    phases: TaskView
    durations: dict[str, Figure] = Field(description="By phase, the answer to `duration(phase)`.")


class TableRequest(Selection):
    measure: list[str] = Field([], description="A query for each column. By default, the length of each phase.")
    sample: bool = Field(False, description="Show the sample if there is no other case.")


class CurvesRequest(Selection):
    measure: str = "duration(video)"
    by: str = Field("surgeon", description="The detail that has a curve for each of its values.")


@router.get("")
def get_cohort(service: Wired, case: Annotated[list[str], Query(default_factory=list)]) -> list[CasePhases]:
    """The analysed cases that have phases, newest first. Repeat `case` to get only some."""
    wanted, found = set(case), []
    for each in service.store.cases.list("ready"):
        version = each.created_at, each.revision
        if (not wanted or each.id in wanted) and (known := _phases(service.store, each.id, version)):
            procedure, phases, durations = known
            found.append(
                CasePhases(case=each, procedure=each.procedure or procedure, phases=phases, durations=durations)
            )
    return found


@router.get("/table")
def get_table(asked: Annotated[TableRequest, Query()], service: Wired, abandoned: Abandoned) -> Cohort:
    """A row for each case, with its details and the measures. Nothing is analysed for it."""
    with _TABLES.take():
        library = service.library(Deadline(abandoned=abandoned))
        if asked.sample and not library.members:
            library = Library(service.store, with_sample=True)
        return cohort(library, asked, asked.measure)


@router.get("/table.{format}", **binary(*MEDIA_TYPES.values()))
def download_table(
    format: SheetFormat, asked: Annotated[TableRequest, Query()], service: Wired, abandoned: Abandoned
) -> Response:
    return _download(table_sheet(service.store, get_table(asked, service, abandoned)), "cases", format)


@router.get("/curves")
def get_curves(asked: Annotated[CurvesRequest, Query()], service: Wired, abandoned: Abandoned) -> Curves:
    """A measure, case after case, for each surgeon, with the whole group's quartiles and each curve's CUSUM."""
    with _TABLES.take():
        return curves(service.library(Deadline(abandoned=abandoned)), asked, asked.measure, asked.by)


@router.get("/curves.{format}", **binary(*MEDIA_TYPES.values()))
def download_curves(
    format: SheetFormat, asked: Annotated[CurvesRequest, Query()], service: Wired, abandoned: Abandoned
) -> Response:
    return _download(curves_sheet(service.store, get_curves(asked, service, abandoned)), "curves", format)


def _download(sheet: Sheet, name: str, format: SheetFormat) -> Response:
    return download(partial(sheet.write, format=format), f"surgeye-{name}.{format}", MEDIA_TYPES[format])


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
