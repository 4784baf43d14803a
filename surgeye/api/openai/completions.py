"""The OpenAI chat protocol, in which each case is a model."""

import re
import time
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field

from agent.answer import Answer
from agent.inquiry import MAX_CONVERSATION_ID, checked_question
from memory_store.cases import LIBRARY_ID, Case, new_id
from perception.errors import InputError, SurgEyeError
from surgeye.api.common import QUESTIONS, Wired
from surgeye.api.departures import Abandoned
from surgeye.api.errors import describe, explain
from surgeye.api.openai.chores import chore_reply
from surgeye.api.rest.stream import HEARTBEAT, Event, event_response, events, sse
from surgeye.service import Service


class _OpenAIRoute(APIRoute):
    """OpenAI's clients look for a failure's message under `error`."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestValidationError as error:
                status, message = 422, describe(error.errors())
            except SurgEyeError as error:
                status, message = explain(error)
            message = message.encode(errors="replace").decode()
            return JSONResponse({"detail": message} | _error(status, message), status)

        return guarded


router = APIRouter(prefix="/v1", tags=["openai"], route_class=_OpenAIRoute)

_RECENT_TRACES = 200


class Model(BaseModel):
    id: str
    name: str
    created: int
    object: Literal["model"] = "model"
    owned_by: str = "surgeye"


class Models(BaseModel):
    data: list[Model]
    object: Literal["list"] = "list"


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        parts = [part.text for part in self.content] if isinstance(self.content, list) else [self.content or ""]
        return " ".join(" ".join(parts).split())


class StreamOptions(BaseModel):
    include_usage: bool = False


class Completion(BaseModel):
    """Sampling options and system messages are accepted and have no effect."""

    model: str = Field(description="A case's id, or `all`.")
    messages: list[Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    conversation_id: str | None = Field(None, max_length=MAX_CONVERSATION_ID)
    at: float | None = Field(None, ge=0, allow_inf_nan=False, strict=True)


@router.get("/models")
def list_models(service: Wired) -> Models:
    return Models(data=[_model(case) for case in service.cases()])


@router.get("/models/{case_id}")
def get_model(case_id: str, service: Wired) -> Model:
    return _model(_case(service, case_id))


@router.post("/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
def complete_chat(request: Completion, service: Wired, abandoned: Abandoned) -> Response:
    """Answers the last message. The extra field `surgeye` holds the whole Answer, with its citations."""
    case, last = _case(service, request.model), request.messages[-1]
    if last.role != "user":
        raise InputError("The last message must be the user's question.")
    if isinstance(last.content, list) and any(part.type != "text" for part in last.content):
        raise InputError("Messages can hold only text. Upload footage to /v1/cases, and name that case as the model.")
    head = {"id": f"chatcmpl-{new_id()}", "created": int(time.time()), "model": case.id}
    with_usage = bool(request.stream_options and request.stream_options.include_usage)
    system = next((message.text for message in request.messages if message.role == "system"), "")
    if (text := chore_reply(system, last.text, case.name)) is not None:
        if request.stream:
            return event_response(_chunks(service, head, iter([("chore", text)]), with_usage))
        return _whole(head, text, usage=_usage([]))
    checked_question(last.text, request.conversation_id, request.at)
    conversation = request.conversation_id or _conversation(service, case, request.messages[:-1])
    context: dict[str, Any] = {"conversation_id": conversation, "at": request.at, "abandoned": abandoned}
    if request.stream:
        asked = events(lambda emit: service.ask(case.id, last.text, **context))
        return event_response(_chunks(service, head, asked, with_usage))
    with QUESTIONS.take():
        answer = service.ask(case.id, last.text, **context)
    return _whole(head, answer.answer, usage=_usage(_steps(service, answer)), surgeye=answer.model_dump(mode="json"))


def _whole(head: dict[str, Any], text: str, **extra: object) -> Response:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return JSONResponse(head | {"object": "chat.completion", "choices": [choice]} | extra)


def _case(service: Service, model: str) -> Case:
    return Case(id=model, name="All cases", duration=0, created_at=0) if model == LIBRARY_ID else service.case(model)


def _model(case: Case) -> Model:
    return Model(id=case.id, name=case.name, created=int(case.created_at))


def _conversation(service: Service, case: Case, earlier: list[Message]) -> str | None:
    """The protocol has no conversation ids. A client resends its history, which tells which one it carries on.

    Only answers that SurgEye stored are taken up, so a client cannot put words in its mouth.
    """
    said = [message.text for message in earlier if message.role in ("user", "assistant")][-2:]
    for trace in service.store.traces.list(case.id, limit=_RECENT_TRACES) if len(said) == 2 else ():
        if [trace.question, " ".join(trace.answer.get("answer", "").split())] == said:
            return trace.conversation_id
    return None


def _chunks(service: Service, head: dict[str, Any], asked: Iterator[Event], with_usage: bool) -> Iterator[bytes]:
    """The text is rendered from the query's result, so none of it exists before the whole answer does."""
    head = head | {"object": "chat.completion.chunk"}

    def chunk(delta: dict[str, str], finish: str | None = None, **extra: object) -> bytes:
        return sse(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]} | extra)

    yield chunk({"role": "assistant", "content": ""})
    for kind, data in asked:
        if kind == "answer":
            yield from (chunk({"content": line}) for line in re.findall(r".+?(?:\.\s+|\Z)", data.answer, re.DOTALL))
            yield chunk({}, "stop", surgeye=data)
            if with_usage:
                yield sse(head | {"choices": [], "usage": _usage(_steps(service, data))})
        elif kind == "chore":
            yield chunk({"content": data}, "stop")
            if with_usage:
                yield sse(head | {"choices": [], "usage": _usage([])})
        elif kind == "error":
            yield sse(_error(data["status"], data["detail"]))
        else:
            yield HEARTBEAT
    yield b"data: [DONE]\n\n"


def _error(status: int, message: str) -> dict[str, object]:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "code": str(status)}}


def _steps(service: Service, answer: Answer) -> list[dict[str, Any]]:
    return service.store.traces.get(answer.trace_id).steps


def _usage(steps: list[dict[str, Any]]) -> dict[str, int]:
    prompt, output = (sum(step.get(key, 0) for step in steps) for key in ("prompt_tokens", "output_tokens"))
    return {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
