"""Questions."""

import threading
from contextlib import suppress

from fastapi import APIRouter, Request
from pydantic import ValidationError, field_validator

from agent.inquiry import MAX_QUESTION
from perception.errors import InputError, SurgEyeError, TooLargeError
from surgeye.api.base import MAX_BODY
from surgeye.api.common import QUESTIONS, UPLOADS, Wired
from surgeye.api.departures import Abandoned
from surgeye.api.errors import describe
from surgeye.api.forms import UNLIMITED, body, form_schema, is_form, read_form
from surgeye.api.rest.cases import Upload
from surgeye.api.rest.comparison import ComparedAnswer, compared
from surgeye.api.rest.question import CaseQuestion, Now, Question
from surgeye.service import Service

router = APIRouter(tags=["chat"])


class FileQuestion(Question, Upload):
    at: Now | None = None  # A form's fields are all text.

    @field_validator("compare", mode="before")
    @classmethod
    def _from_form(cls, text: str) -> bool | str:
        return {"true": True, "false": False}.get(text.lower(), text)


_CONTENT = {"application/json": {"schema": CaseQuestion.model_json_schema()}} | form_schema(FileQuestion, parts=True)


@router.post(
    "/v1/chat", max_body_size=UNLIMITED, openapi_extra={"requestBody": {"required": True, "content": _CONTENT}}
)
def chat(request: Request, service: Wired, abandoned: Abandoned) -> ComparedAnswer:
    """Ask about a case, about `all` of them, or about a file that comes with the question and becomes a case."""
    with QUESTIONS.take():
        if is_form(request):
            return _ask_about_upload(request, service, abandoned)
        asked = _read_json(request)
        answer = service.ask(asked.case_id, asked.question, **asked.context, abandoned=abandoned)
        return compared(service, asked, answer)


def _ask_about_upload(request: Request, service: Service, abandoned: threading.Event) -> ComparedAnswer:
    with UPLOADS.take(), service.receive() as upload:
        asked = read_form(request, FileQuestion, upload.add, service.settings.max_upload)
        case = upload.finish(asked.procedure)
    with service.provisional(case, is_new=case.id == upload.case_id):
        asked.describe(service, case)
        answer = service.ask(case.id, asked.question, **asked.context, wait=True, abandoned=abandoned)
    with suppress(SurgEyeError):  # The rest of the case follows in the background.
        service.enqueue(case.id)
    return compared(service, asked, answer)


def _read_json(request: Request) -> CaseQuestion:
    try:
        return CaseQuestion.model_validate_json(b"".join(body(request, MAX_BODY)), strict=True)
    except TooLargeError:
        raise TooLargeError(f"The request is too large. A question can have {MAX_QUESTION:,} characters.") from None
    except ValidationError as error:
        raise InputError(describe(error.errors())) from None
