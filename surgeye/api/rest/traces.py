"""Traces: how each answer came about."""

from typing import Annotated

from fastapi import APIRouter, Query

from memory_store.traces import Trace, TraceStatus, TraceSummary
from surgeye.api.common import Wired

router = APIRouter(prefix="/v1/traces", tags=["traces"])


@router.get("")
def list_traces(
    service: Wired,
    case_id: str | None = None,
    status: TraceStatus | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[TraceSummary]:
    """Newest first, without their steps."""
    return service.store.traces.list(case_id, status, limit, offset)


@router.get("/{trace_id}")
def get_trace(trace_id: str, service: Wired) -> Trace:
    """Every model call and query, with results and times."""
    return service.store.traces.get(trace_id)
