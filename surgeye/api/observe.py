"""Counts and logs each request, and turns whatever it raises into a reply."""

import logging
import time

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from surgeye.api.errors import explain, problem

log = logging.getLogger("surgeye.requests")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_REQUESTS = Counter("surgeye_requests", "HTTP requests.", ["method", "route", "status"])
_SECONDS = Histogram(
    "surgeye_request_seconds",
    "Time to the end of the reply.",
    ["route"],
    buckets=(0.01, 0.05, 0.25, 1, 5, 25, 120, 600),
)


class Observe:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.monotonic(), 0

        async def note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note)
        except Exception as error:
            reply = problem(*explain(error))
            if not status:
                await reply(scope, receive, note)
        finally:
            _record(scope, status, time.monotonic() - began)
        return None


def _record(scope: Scope, status: int, seconds: float) -> None:
    # The route's pattern, not the URL, which holds whatever a user typed.
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in _METHODS else "other"
    _REQUESTS.labels(method, route, status).inc()
    _SECONDS.labels(route).observe(seconds)
    routine = method in ("GET", "HEAD") and status < 400  # Pages poll, and so do health checks.
    fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 3)}
    log.log(logging.DEBUG if routine else logging.INFO, "request", extra=fields)
