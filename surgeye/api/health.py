"""Health and metrics."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Gauge, generate_latest
from pydantic import BaseModel

from perception.errors import BackendError
from surgeye.api.common import Wired

router = APIRouter(tags=["operations"])

_CASES = Gauge("surgeye_cases", "Cases in the database.", ["status"])
_WORKERS = Gauge("surgeye_workers", "Workers that are alive.")
_DATABASE = Gauge("surgeye_database_up", "1 if the database answered this scrape.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz", openapi_extra={"security": []})
def health(service: Wired, request: Request) -> Health:
    """200 once the server can answer, and 503 while its database is down or damaged."""
    if request.app.state.has_database:
        service.store.cases.counts()
        request.app.state.inspector.check()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: Wired, request: Request) -> PlainTextResponse:
    """In Prometheus's text format."""
    if request.app.state.has_database:
        try:
            for status, count in service.jobs.counts().items():
                _CASES.labels(status).set(count)
            _WORKERS.set(len(service.jobs.roster.alive()))
            _DATABASE.set(1)
        except BackendError:
            _DATABASE.set(0)
    return PlainTextResponse(generate_latest(), media_type=CONTENT_TYPE_LATEST)
