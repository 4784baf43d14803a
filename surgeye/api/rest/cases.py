"""Cases and their timelines."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Annotated, Self

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, Json, StrictFloat, StrictInt, StrictStr, model_validator

from memory_store.cases import Case
from memory_store.details import MAX_NAME, Detail, changed, checked_name, typed
from memory_store.timeline import CoveredSpan
from perception.errors import InputError
from perception.evidence import Interval
from perception.procedure_names import MAX_LENGTH, typed_procedure
from surgeye.api.common import UPLOADS, Wired
from surgeye.api.departures import Abandoned
from surgeye.api.forms import UNLIMITED, form_schema, read_form
from surgeye.details_sheet import SheetReport, import_details
from surgeye.intake import display_name
from surgeye.listing import select_cases
from surgeye.service import Service

router = APIRouter(prefix="/v1/cases", tags=["cases"])

_MAX_SHEET = 20 * 10**6

Changes = dict[str, StrictStr | StrictInt | StrictFloat | None]


class Upload(BaseModel):
    """Any other field becomes one of the case's details."""

    model_config = ConfigDict(extra="allow")

    procedure: str | None = Field(None, max_length=MAX_LENGTH)
    name: str | None = Field(None, max_length=MAX_NAME, description="By default, the file's.")
    metadata: Json[Changes] | None = Field(None, description="Details, as a JSON object.")

    @property
    def details(self) -> dict[str, Detail | None]:
        return {**{key: typed(text) for key, text in (self.model_extra or {}).items()}, **(self.metadata or {})}

    @model_validator(mode="after")
    def _refuse_before_the_case_is_made(self) -> Self:
        changed({}, self.details)
        checked_name(self.name or "recording")
        return self

    def describe(self, service: Service, case: Case) -> None:
        if self.name or self.details:
            service.describe(case.id, self.name, self.details)


class SheetUpload(BaseModel):
    model_config = ConfigDict(extra="forbid")

    day_first: bool | None = Field(
        None, description="Settles dates such as 03/04/2024, if no other date in the column does."
    )


class CaseChange(BaseModel):
    """A field that is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    name: str = Field("", min_length=1, max_length=MAX_NAME)
    procedure: str | None = Field(None, max_length=MAX_LENGTH, description="Null leaves it to be recognised.")
    metadata: Changes = Field({}, description="Details to set. Null removes one, and the others stay.")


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
    form.describe(service, case)
    if upload.duplicate_of:
        response.headers["Link"] = f'<{router.prefix}/{upload.duplicate_of}>; rel="duplicate"'
    return service.enqueue(case.id)


@router.get("")
def list_cases(
    service: Wired,
    response: Response,
    search: str = "",
    where: Annotated[list[str] | None, Query(description="Such as `surgeon=Fellow` or `date=2024`.")] = None,
    sort: Annotated[str, Query(description="A field or a detail, after a minus to descend.")] = "",
    limit: Annotated[int | None, Query(ge=1)] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> list[Case]:
    """Newest first, unless sorted. The header `X-Total-Count` has the number on all pages."""
    found = select_cases(service.cases(), search, where or (), sort)
    response.headers["X-Total-Count"] = str(len(found))
    return found[offset:][:limit]


@router.post(
    "/details",
    max_body_size=UNLIMITED,
    openapi_extra={"requestBody": {"required": True, "content": form_schema(SheetUpload, parts=False)}},
)
def set_details(request: Request, service: Wired) -> SheetReport:
    """Set the details of many cases from a CSV or .xlsx file that has a row for each, by its name or id."""
    with UPLOADS.take(), TemporaryDirectory() as folder:
        files: dict[Path, str] = {}

        def keep(name: str, content: IO[bytes]) -> None:
            if files:
                raise InputError("Send one spreadsheet at a time.")
            suffix = Path(name := display_name(name)).suffix
            files[path := Path(folder, f"details{suffix if suffix[1:].isalnum() and len(suffix) < 9 else ''}")] = name
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)

        form = read_form(request, SheetUpload, keep, _MAX_SHEET)
        ((path, name),) = files.items()
        try:
            return import_details(service, path, form.day_first)
        except InputError as error:
            raise type(error)(str(error).replace(str(path), name)) from None


@router.get("/{case_id}")
def get_case(case_id: str, service: Wired) -> Case:
    return service.case(case_id)


@router.patch("/{case_id}")
def change_case(case_id: str, change: CaseChange, service: Wired) -> Case:
    """Rename it, set its details or name its procedure. It is then analysed for the labels that hold for that."""
    typed_procedure(change.procedure)  # A name in doubt must refuse the whole change.
    case = service.describe(case_id, change.name or None, change.metadata)
    return service.change_procedure(case_id, change.procedure) if "procedure" in change.model_fields_set else case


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
