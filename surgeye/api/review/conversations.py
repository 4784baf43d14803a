"""A case's conversations, and which of their answers the evidence no longer gives."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field
from pydantic_core import to_jsonable_python

from memory_store.conversations import Conversation, conversations_of, turns_of
from memory_store.store import Store
from memory_store.traces import TraceSummary
from perception.errors import InputError
from perception.spans import Spans
from skills.provider import StoredEvidence
from skills.query import run_query
from skills.view import CaseView
from surgeye.api.common import Wired

router = APIRouter(prefix="/v1/cases/{case_id}/conversations", tags=["review"])

Limit = Annotated[int, Query(ge=1, le=1000)]
_ROUNDING = 0.011
"""Citations round their times to hundredths."""


class Turn(TraceSummary):
    outdated: bool = Field(description="The evidence has changed since, and its query would now give another result.")


@router.get("")
def list_conversations(
    case_id: str, service: Wired, limit: Limit = 100, offset: Annotated[int, Query(ge=0, le=10**9)] = 0
) -> list[Conversation]:
    """The one with the latest question comes first."""
    return conversations_of(service.store.database, service.case(case_id).id, limit, offset)


@router.get("/{conversation_id:path}")
def list_turns(case_id: str, conversation_id: str, service: Wired, limit: Limit = 100) -> list[Turn]:
    """Its last turns, oldest first. An id that is not in use has none."""
    traces = turns_of(service.store.database, service.case(case_id).id, conversation_id, limit)
    return [Turn(**dict(trace), outdated=is_outdated(service.store, trace)) for trace in traces]


def is_outdated(store: Store, trace: TraceSummary) -> bool:
    """The query is run again on what is stored, so that a correction marks only the answers that it bears on."""
    view = CaseView(StoredEvidence(store, trace.case_id), trace.at)
    if not (query := trace.answer.get("query")):  # An earlier release stored none, which leaves only its citations.
        return any(
            Spans.of(cited["start"] + _ROUNDING, cited["end"] - _ROUNDING)
            - view.timeline.lane(cited["task"], cited["label"]).present
            for cited in trace.answer.get("citations", [])
        )
    try:
        outcome = run_query(view, query)
    except InputError:
        return True
    now = to_jsonable_python({name: getattr(outcome, name) for name in ("status", "value", "bounds", "citations")})
    return _result(now) != _result(trace.answer)


def _result(answer: dict[str, Any]) -> list[Any]:
    """Without the citations' sources, which change when a reviewer agrees with a model."""
    cited = [{**each, "source": None} for each in answer.get("citations", [])]
    value = answer.get("value")  # A preset gives a list where its query gives one label.
    return [answer.get("status"), [value] if isinstance(value, str) else value, answer.get("bounds"), cited]
