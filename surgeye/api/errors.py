"""Every failure as `{"detail": MESSAGE}`, with the status that says whose it is."""

import errno
import logging
from collections.abc import Iterable, Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.requests import HTTPConnection
from starlette.routing import compile_path

from agent.deadline import AbandonedError
from perception.errors import BackendError, BusyError, InputError, NotFoundError, SurgEyeError, TooLargeError

log = logging.getLogger(__name__)


class Problem(BaseModel):
    detail: str
    """Names the cause, and is safe to show."""


_STATUSES = {
    NotFoundError: 404,
    TooLargeError: 413,
    InputError: 422,
    BusyError: 429,
    AbandonedError: 499,  # As nginx has it. Only the log and the metrics see it.
    BackendError: 503,
}
RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"description": description, "content": {"application/json": {"schema": Problem.model_json_schema()}}}
    for status, description in {
        401: "A key is needed.",
        403: "The request came from another site, or names a foreign host.",
        404: "There is no such thing.",
        413: "Past a size limit.",
        422: "The input is wrong.",
        429: "A queue is full. The same request can succeed later.",
        503: "The database, the storage or a model server is down, or the question timed out.",
        507: "The disk is full.",
    }.items()
}
RESPONSES[413]["content"]["text/plain"] = {}  # From Starlette, which enforces `max_body_size`.


def problem(status: int, message: str) -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "5"}}.get(status)
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers)


def wants_page(request: HTTPConnection) -> bool:
    """Whether a person opened this address in a browser, and would make nothing of JSON."""
    return request.scope.get("method") == "GET" and "text/html" in request.headers.get("accept", "")


def explain(error: BaseException) -> tuple[int, str]:
    """The status and message for any exception. An unexpected one is logged, and its text is not shown."""
    if _is_disk_full(error):
        status, message = 507, "The disk is full. Free some space and try again; nothing stored was lost."
    elif isinstance(error, SurgEyeError):
        status, message = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 500), str(error)
    else:
        status, message = 500, f"Internal error ({type(error).__name__}). The server's log says where."
    if status >= 500:
        log.error("request failed", exc_info=error, extra={"status": status})
    return status, message


def describe(problems: Iterable[Mapping[str, Any]]) -> str:
    """Validation errors on one line, without the values that were sent."""
    lines = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}".lstrip(": ") for item in problems)
    return "; ".join(lines)[:1000]


def install(app: FastAPI) -> None:
    async def invalid(request: Request, error: Any) -> JSONResponse:
        return problem(422, describe(error.errors()))

    async def wrong_method(request: Request, error: Any) -> JSONResponse:
        """Starlette would list only the methods of the first route with this path."""
        paths, asked = app.openapi()["paths"], request.scope["path"]
        matching = [asked] if asked in paths else [path for path in paths if compile_path(path)[0].match(asked)]
        allowed = {name.upper() for path in matching for name in paths[path]}
        headers = {"Allow": ", ".join(sorted(allowed))} if allowed else error.headers
        return JSONResponse({"detail": f"This path does not take {request.method}."}, 405, headers)

    async def unreadable(request: Request, error: Any) -> JSONResponse:
        """FastAPI gives 400 for a body that is not text, and 422 for text that is not JSON."""
        return problem(422, "The request's body is not JSON.")

    app.add_exception_handler(RequestValidationError, invalid)
    app.add_exception_handler(400, unreadable)
    app.add_exception_handler(405, wrong_method)


def _is_disk_full(error: BaseException | None) -> bool:
    while error is not None:
        if (
            (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT))
            or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
            or getattr(error, "sqlstate", None) == "53100"
        ):
            return True
        error = error.__cause__
    return False
