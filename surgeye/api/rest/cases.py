"""Cases and their timelines."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from memory_store.cases import Case
from memory_store.timeline import CoveredSpan
from perception.evidence import Interval
from perception.procedure_names import MAX_LENGTH
from surgeye.api.common import UPLOADS, Wired
from surgeye.api.departures import Abandoned
from surgeye.api.forms import UNLIMITED, form_schema, read_form

router = APIRouter(prefix="/v1/cases", tags=["cases"])


class Upload(BaseModel):
    procedure: str | None = Field(None, max_length=MAX_LENGTH)


class CaseChange(BaseModel):
    """A field that is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    procedure: str | None = Field(None, max_length=MAX_LENGTH, description="Null leaves it to be recognised.")


class CaseTimeline(BaseModel):
    intervals: list[Interval] = Field(description="Where each label is present.")
    unsure: list[Interval] = Field(description="Where it is neither asserted nor ruled out. These are not findings.")
    coverage: list[CoveredSpan]
    """Time in none of a task's spans has not been analysed."""
    withheld: str | None
    """Why labels that hold only for some procedure are left out."""


@router.post(
    "",
    max_body_size=UNLIMITED,
    openapi_extra={"requestBody": {"required": True, "content": form_schema(Upload, parts=True)}},
)
def add_case(request: Request, response: Response, service: Wired, abandoned: Abandoned) -> Case:
    """Store a recording and queue its analysis. Repeat `file` for a recording in parts, in order.

    If a case had this footage already, the `Link` header names it as `rel="duplicate"`.
    """
    with UPLOADS.take(), service.receive() as upload:
        form = read_form(request, Upload, upload.add, service.settings.max_upload)
        case = upload.finish(form.procedure, abandoned)
    if upload.duplicate_of:
        response.headers["Link"] = f'<{router.prefix}/{upload.duplicate_of}>; rel="duplicate"'
    return service.enqueue(case.id)


@router.get("")
def list_cases(service: Wired) -> list[Case]:
    """Newest first."""
    return service.cases()


@router.get("/{case_id}")
def get_case(case_id: str, service: Wired) -> Case:
    return service.case(case_id)


@router.patch("/{case_id}")
def change_case(case_id: str, change: CaseChange, service: Wired) -> Case:
    """Name the procedure. The case is then analysed for the labels that hold for it."""
    case = service.case(case_id)
    if "procedure" not in change.model_fields_set:
        return case
    named = service.name_procedure(case_id, change.procedure)
    return service.enqueue(case_id, again=True) if case.parts and named.procedure != case.procedure else named


@router.delete("/{case_id}")
def delete_case(case_id: str, service: Wired) -> Case:
    """Remove the case with its footage, evidence, conversations and traces. Gives the case as it last was."""
    case = service.case(case_id)
    service.delete(case_id)
    return case


@router.post("/{case_id}/cancel")
def cancel_case(case_id: str, service: Wired) -> Case:
    """Stop the analysis. The case becomes `failed`, and keeps what was found."""
    return service.cancel(case_id)


@router.post("/{case_id}/retry")
def retry_case(case_id: str, service: Wired) -> Case:
    """Analyse whatever the current pack has not, after a failure, a cancellation or a change of pack."""
    return service.enqueue(case_id, again=True)


@router.get("/{case_id}/timeline")
def get_timeline(case_id: str, service: Wired) -> CaseTimeline:
    timeline = service.timeline(case_id)
    return CaseTimeline(
        intervals=timeline.intervals(),
        unsure=timeline.intervals(unsure=True),
        coverage=timeline.coverage(),
        withheld=timeline.why_withheld,
    )
