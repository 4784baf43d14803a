"""Signing in from a browser, which trades a key for a cookie so that links and the player work too."""

import hmac
import html
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from string import Template
from urllib.parse import parse_qs, quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from perception.errors import SurgEyeError
from surgeye.api.errors import explain
from surgeye.api.sessions import COOKIE, SESSION_SECONDS, Sessions

SIGN_IN, SIGN_OUT = "/signin", "/signout"
_MAX_FORM = 2**17
"""Room for an address that holds a whole question."""
_PUNCTUATION = "%/?&=+,;:@!$'()*~.[]-"
_LOCAL = re.compile(rf"/(?!/)[\w{re.escape(_PUNCTUATION)}]*", re.ASCII)
"""A path and query. It cannot name another server."""
_PAGE = Template(Path(__file__).with_name("signin.html").read_text("utf-8"))


def is_key(key: str, keys: Sequence[str]) -> bool:
    return any(hmac.compare_digest(key.encode(), known.encode()) for known in keys)


def address(request: HTTPConnection) -> str:
    """Where to come back to: the path and query as they were sent."""
    path, query = request.scope["raw_path"].partition(b"?")[0], request.scope["query_string"]
    return quote(path + b"?" + query if query else path, _PUNCTUATION)


def page(destination: str = "/", message: str = "", status: int = 200) -> Response:
    content = _PAGE.substitute(destination=html.escape(destination), message=html.escape(message))
    return HTMLResponse(content, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


async def respond(request: Request, keys: Sequence[str], sessions: Sessions) -> Response:
    if request.method != "POST":
        return page()
    if request.url.path == SIGN_OUT:
        return await _sign_out(request, sessions)
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_FORM:
            return page(message="That is too long to be a key.", status=413)
    form = parse_qs(body.decode(errors="replace"))
    key, destination = form.get("key", [""])[0].strip(), form.get("next", ["/"])[0]
    if not _LOCAL.fullmatch(destination):
        destination = "/"
    if not is_key(key, keys):
        return page(destination, "That key is not valid.", 401)
    with suppress(SurgEyeError):  # The session that this one replaces could never be signed out otherwise.
        await run_in_threadpool(sessions.end, request.cookies.get(COOKIE, ""))
    response = RedirectResponse(destination, 303)
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(COOKIE, sessions.begin(key), SESSION_SECONDS, httponly=True, samesite="lax", secure=secure)
    return response


async def _sign_out(request: Request, sessions: Sessions) -> Response:
    response: Response = RedirectResponse(SIGN_IN, 303)
    try:
        await run_in_threadpool(sessions.end, request.cookies.get(COOKIE, ""))
    except SurgEyeError as error:
        status, cause = explain(error)
        response = page(message=f"This browser is signed out, but the server could not note it. {cause}", status=status)
    response.delete_cookie(COOKIE)
    return response
