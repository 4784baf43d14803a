"""Questions."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, Strict, StrictBool, ValidationError, field_validator

from agent.agent import MAX_CONVERSATION_ID, MAX_QUESTION
from perception.errors import InputError, SurgEyeError, TooLargeError
from surgeye.api.base import MAX_BODY
from surgeye.api.cases import Upload
from surgeye.api.common import QUESTIONS, UPLOADS, Wired
from surgeye.api.comparison import ComparedAnswer, compared
from surgeye.api.errors import describe
from surgeye.api.forms import UNLIMITED, body, form_schema, is_form, read_form
from surgeye.service import Service

router = APIRouter(tags=["chat"])

Now = Annotated[float, Field(ge=0, allow_inf_nan=False, description="The question's now, in seconds.")]


class Question(BaseModel):
    question: str = Field(max_length=MAX_QUESTION, pattern=r"\S")
    conversation_id: str | None = Field(None, max_length=MAX_CONVERSATION_ID)
    at: Annotated[Now, Strict()] | None = None  # Or `false` would cut the timeline at its start.
    compare: StrictBool = Field(False, description="Also ask the comparison model, whose answer no evidence backs.")


class CaseQuestion(Question):
    case_id: str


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
def chat(request: Request, service: Wired) -> ComparedAnswer:
    """Ask about a case, or about a file that comes with the question and becomes a case."""
    with QUESTIONS.take():
        if is_form(request):
            return _ask_about_upload(request, service)
        asked = _read_json(request)
        answer = service.ask(asked.case_id, asked.question, conversation_id=asked.conversation_id, at=asked.at)
        return compared(service, asked, answer)


def _ask_about_upload(request: Request, service: Service) -> ComparedAnswer:
    with UPLOADS.take(), service.receive() as upload:
        asked = read_form(request, FileQuestion, upload.add, service.settings.max_upload)
        case = upload.finish(asked.procedure)
    is_new = case.id == upload.case_id
    answer = service.ask_new(case, asked.question, is_new=is_new, conversation_id=asked.conversation_id, at=asked.at)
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
