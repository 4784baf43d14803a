"""Answers one question about one case, and stores how."""

import math
from collections.abc import Callable
from dataclasses import replace

from langsmith import tracing_context

from agent.answer import Answer
from agent.engines.base import Call, Engine, Request, Turn
from agent.graph import MAX_STEPS, Context, State, graph
from agent.reading import read
from agent.toolbox import Toolbox
from agent.trace import Step, Tracer
from memory_store.cases import new_id
from memory_store.store import Store
from memory_store.traces import Trace
from perception.errors import BackendError, InputError
from skills.provider import EvidenceProvider
from skills.view import CaseView

MAX_QUESTION = 4000
MAX_CONVERSATION_ID = 128
REMEMBERED_TURNS = 4


class Agent:
    """Holds no state between questions but what the store has, so threads can share it."""

    def __init__(self, engine: Engine, store: Store) -> None:
        self.engine = engine
        self.store = store

    def ask(
        self,
        question: str,
        provider: EvidenceProvider,
        conversation_id: str | None = None,
        at: float | None = None,
        on_step: Callable[[Step], None] | None = None,
    ) -> Answer:
        question = checked_question(question, conversation_id, at)
        case_id, tracer = provider.case_id, Tracer(on_step)
        earlier = self.store.traces.recent(conversation_id, case_id, REMEMBERED_TURNS) if conversation_id else []
        ids = {"case_id": case_id, "conversation_id": conversation_id or new_id()}
        trace = Trace(id=new_id(), **ids, question=question, at=at, status="failed", answer={}, steps=[], seconds=0)
        view = CaseView(provider, at)
        reading = read(question, view.lexicon, is_still=view.is_still)
        request = Request(reading, [*map(_turn, earlier)], [], view.timeline.duration, view.now)
        try:
            with tracing_context(enabled=False):  # LangSmith would send questions out if the environment asked it to.
                context = Context(self.engine, Toolbox(view, tracer), tracer, request)
                outcome = graph().invoke(State(), {"recursion_limit": 3 * MAX_STEPS + 1}, context=context)["outcome"]
        except BackendError as error:
            tracer.add("error", reason=str(error))
            self._record(trace, tracer, answer={"answer": str(error)})
            raise
        if request.reading.asks_for_one and isinstance(outcome.value, list) and len(outcome.value) == 1:
            outcome = replace(outcome, value=outcome.value[0])
        result = {name: getattr(outcome, name) for name in ("status", "value", "unit", "citations")}
        answer = Answer(answer=outcome.statement, **result, **ids, trace_id=trace.id)
        self._record(trace, tracer, status=answer.status, answer=answer.model_dump(mode="json"))
        return answer

    def _record(self, trace: Trace, tracer: Tracer, **result: object) -> None:
        self.store.traces.add(trace.model_copy(update={"steps": tracer.steps, "seconds": tracer.seconds, **result}))


def checked_question(question: str, conversation_id: str | None = None, at: float | None = None) -> str:
    """The question on one line. Raises InputError, so callers can refuse a request before they store its file."""
    if len(question) > MAX_QUESTION:
        raise InputError(f"A question can have at most {MAX_QUESTION:,} characters.")
    if conversation_id and (len(conversation_id) > MAX_CONVERSATION_ID or not conversation_id.isprintable()):
        raise InputError(f"A conversation id is at most {MAX_CONVERSATION_ID} printable characters.")
    if at is not None and not (math.isfinite(at) and at >= 0):
        raise InputError("`at` must be a number of seconds, 0 or more.")
    if not (line := " ".join("".join(c if c.isprintable() else " " for c in question).split())):
        raise InputError("The question is empty.")
    return line


def _turn(trace: Trace) -> Turn:
    calls = [Call(step["skill"], step["arguments"]) for step in trace.steps if "result" in step]
    return Turn(trace.question, calls, trace.answer["answer"], trace.answer["value"])
