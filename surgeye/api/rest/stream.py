"""A question whose steps arrive as they happen."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from fastapi import APIRouter
from fastapi.sse import EventSourceResponse
from pydantic_core import to_json

from agent.answer import Answer
from agent.inquiry import checked_question
from memory_store.cases import LIBRARY_ID
from surgeye.api.common import QUESTIONS, Wired
from surgeye.api.departures import Abandoned
from surgeye.api.errors import explain
from surgeye.api.replies import binary
from surgeye.api.rest.comparison import compared
from surgeye.api.rest.model import reporting_set_up
from surgeye.api.rest.question import CaseQuestion

router = APIRouter(tags=["chat"])

Event = tuple[str, Any]
"""`step`, `progress`, `model`, `waiting`, and in the end `answer` or `error`."""
Emit = Callable[[str, Any], None]

_HEARTBEAT_SECONDS = 10
"""Proxies close a reply that stays silent."""


@router.post("/v1/chat/stream", **binary("text/event-stream"))
def chat_stream(asked: CaseQuestion, service: Wired, abandoned: Abandoned) -> EventSourceResponse:
    """`/v1/chat` as server-sent events: any number of `step`, `progress` and `model`, then one `answer` or `error`."""
    checked_question(asked.question, asked.conversation_id, asked.at)
    case_id = LIBRARY_ID if asked.case_id == LIBRARY_ID else service.case(asked.case_id).id

    def ask(emit: Emit) -> Answer:
        reports: dict[str, Any] = {"on_step": partial(emit, "step"), "progress": partial(emit, "progress")}
        with reporting_set_up(service.engine, partial(emit, "model")):
            answer = service.ask(case_id, asked.question, **asked.context, abandoned=abandoned, **reports)
        return compared(service, asked, answer)

    return event_response(HEARTBEAT if kind == "waiting" else sse(data, kind) for kind, data in events(ask))


HEARTBEAT = b": waiting\n\n"


def sse(data: object, event: str | None = None) -> bytes:
    return (f"event: {event}\n".encode() if event else b"") + b"data: " + to_json(data) + b"\n\n"


def event_response(body: Iterator[bytes]) -> EventSourceResponse:
    return EventSourceResponse(body, headers={"X-Accel-Buffering": "no"})


def events(ask: Callable[[Emit], Answer]) -> Iterator[Event]:
    """Start the question now, in a thread that holds a slot for as long as it runs."""
    queue: SimpleQueue[Event] = SimpleQueue()
    slot = ExitStack()
    slot.enter_context(QUESTIONS.take())

    def run() -> None:
        with slot:
            try:
                queue.put(("answer", ask(lambda kind, data: queue.put((kind, data)))))
            except Exception as error:
                status, detail = explain(error)
                queue.put(("error", {"status": status, "detail": detail}))

    threading.Thread(target=run, name="question", daemon=True).start()
    return _drain(queue)


def _drain(queue: SimpleQueue[Event]) -> Iterator[Event]:
    kind = ""
    while kind not in ("answer", "error"):
        try:
            kind, data = queue.get(timeout=_HEARTBEAT_SECONDS)
        except Empty:
            kind, data = "waiting", None
        yield kind, data
