"""A question whose steps arrive as they happen."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from typing import Any

from fastapi import APIRouter
from fastapi.sse import EventSourceResponse
from pydantic_core import to_json

from agent.agent import checked_question
from agent.answer import Answer
from surgeye.api.chat import CaseQuestion
from surgeye.api.common import QUESTIONS, Wired
from surgeye.api.comparison import compared
from surgeye.api.errors import explain
from surgeye.api.review.files import binary
from surgeye.service import OnStep

router = APIRouter(tags=["chat"])

Event = tuple[str, Any]
"""`step`, `progress`, `waiting`, and in the end `answer` or `error`."""
Ask = Callable[[OnStep, Callable[[float], None]], Answer]

_HEARTBEAT_SECONDS = 10
"""Proxies close a reply that stays silent."""


@router.post("/v1/chat/stream", **binary("text/event-stream"))
def chat_stream(asked: CaseQuestion, service: Wired) -> EventSourceResponse:
    """`/v1/chat` as server-sent events: any number of `step` and `progress`, then one `answer` or `error`."""
    checked_question(asked.question, asked.conversation_id, asked.at)
    case = service.case(asked.case_id)

    def ask(on_step: OnStep, progress: Callable[[float], None]) -> Answer:
        context: dict[str, Any] = {"conversation_id": asked.conversation_id, "at": asked.at}
        answer = service.ask(case.id, asked.question, **context, on_step=on_step, progress=progress)
        return compared(service, asked, answer)

    return event_response(HEARTBEAT if kind == "waiting" else sse(data, kind) for kind, data in events(ask))


HEARTBEAT = b": waiting\n\n"


def sse(data: object, event: str | None = None) -> bytes:
    return (f"event: {event}\n".encode() if event else b"") + b"data: " + to_json(data) + b"\n\n"


def event_response(body: Iterator[bytes]) -> EventSourceResponse:
    return EventSourceResponse(body, headers={"X-Accel-Buffering": "no"})


def events(ask: Ask) -> Iterator[Event]:
    """Start the question now. It runs to its end and is stored even if nobody is listening any more."""
    queue: SimpleQueue[Event] = SimpleQueue()
    slot = ExitStack()
    slot.enter_context(QUESTIONS.take())

    def run() -> None:
        with slot:
            try:
                answer = ask(lambda step: queue.put(("step", step)), lambda share: queue.put(("progress", share)))
                queue.put(("answer", answer))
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
