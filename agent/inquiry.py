"""Answers one question or query about one case or about all, and stores how."""

import math
from collections.abc import Callable

from langsmith import tracing_context

from agent.answer import Answer
from agent.deadline import AbandonedError, Deadline
from agent.engines.base import Engine, Request, Turn
from agent.graph import MAX_STEPS, Context, State, graph, traced_query
from agent.trace import Step, Tracer
from memory_store.cases import LIBRARY_ID, new_id
from memory_store.traces import Trace
from perception.errors import BackendError, InputError
from skills.across.details import known_details
from skills.library import Library
from skills.outcome import Outcome
from skills.provider import EvidenceProvider
from skills.view import CaseView
from skills.withheld import lexicon_for_model

MAX_QUESTION = 4000
MAX_CONVERSATION_ID = 128
REMEMBERED_TURNS = 4


class Inquiry:
    """One turn of a conversation. Nothing passes between turns but what the store has."""

    def __init__(
        self,
        provider: EvidenceProvider | Library,
        conversation_id: str | None = None,
        at: float | None = None,
        *,
        deadline: Deadline | None = None,
        on_step: Callable[[Step], None] | None = None,
    ) -> None:
        check_context(conversation_id, at)
        self._traces, self._at, self._deadline = provider.store.traces, at, deadline or Deadline()
        case_id = LIBRARY_ID if isinstance(provider, Library) else provider.case_id
        self._ids = {"case_id": case_id, "conversation_id": conversation_id or new_id()}
        self._past = self._traces.recent(conversation_id, case_id, REMEMBERED_TURNS) if conversation_id else []
        self._history = [*map(_turn, self._past)]
        self._earlier = {"that": query} if self._history and (query := self._history[-1].query) else {}
        self._view = provider if isinstance(provider, Library) else CaseView(provider, at, self._deadline.check)
        self._tracer = Tracer(on_step)

    def ask(self, engine: Engine, question: str) -> Answer:
        question = checked_question(question)
        offered = self._past[-1].answer.get("choices", []) if self._past else []
        if chosen := {str(number): choice for number, choice in enumerate(offered, 1)}.get(question.rstrip(".")):
            return self._answer(question, lambda: traced_query(self._view, self._tracer, chosen["query"], {}))
        request = self._request(question)

        def loop() -> Outcome:
            with tracing_context(enabled=False):  # LangSmith would send questions out if the environment asked it to.
                context = Context(engine, self._view, self._tracer, request)
                return graph().invoke(State(), {"recursion_limit": 2 * MAX_STEPS + 2}, context=context)["outcome"]

        return self._answer(question, loop)

    def query(self, text: str) -> Answer:
        """No model is involved. Raises QueryError, and then stores nothing."""
        return self._answer(None, lambda: traced_query(self._view, self._tracer, text, self._earlier))

    def _request(self, question: str) -> Request:
        view, context = self._view, (self._history, (), self._earlier, self._deadline)
        if isinstance(view, Library):
            return Request(question, view.lexicon, *context, details=known_details(view))
        return Request(question, lexicon_for_model(view), *context, view.is_still)

    def _answer(self, question: str | None, work: Callable[[], Outcome]) -> Answer:
        trace_id = new_id()
        try:
            outcome = work()
        except (BackendError, AbandonedError) as error:
            self._tracer.add("error", reason=str(error))
            self._record(trace_id, question or "A query", status="failed", answer={"answer": str(error)})
            raise
        result = {name: getattr(outcome, name) for name in Answer.model_fields if hasattr(outcome, name)}
        answer = Answer(answer=outcome.text, **result, **self._ids, trace_id=trace_id)
        question, unstored = question or outcome.reading or "A query", {"table"} if outcome.table else None
        self._record(trace_id, question, status=answer.status, answer=answer.model_dump(mode="json", exclude=unstored))
        return answer

    def _record(self, trace_id: str, question: str, **result: object) -> None:
        work = {"steps": self._tracer.steps, "seconds": self._tracer.seconds}
        self._traces.add(
            Trace.model_validate({"id": trace_id, "question": question, "at": self._at} | self._ids | work | result)
        )


def checked_question(question: str, conversation_id: str | None = None, at: float | None = None) -> str:
    """The question on one line. Raises InputError, so callers can refuse a request before they store its file."""
    if len(question) > MAX_QUESTION:
        raise InputError(f"A question can have at most {MAX_QUESTION:,} characters.")
    check_context(conversation_id, at)
    if not (line := " ".join("".join(c if c.isprintable() else " " for c in question).split())):
        raise InputError("The question is empty.")
    return line


def check_context(conversation_id: str | None, at: float | None) -> None:
    if conversation_id and (len(conversation_id) > MAX_CONVERSATION_ID or not conversation_id.isprintable()):
        raise InputError(f"A conversation id is at most {MAX_CONVERSATION_ID} printable characters.")
    if at is not None and not (math.isfinite(at) and at >= 0):
        raise InputError("`at` must be a number of seconds, 0 or more.")


def _turn(trace: Trace) -> Turn:
    return Turn(trace.question, trace.answer.get("query"), trace.answer["answer"])
