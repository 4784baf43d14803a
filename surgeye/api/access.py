"""Who may make a request. As middleware, it comes before any body is read and covers mounted applications too."""

import ipaddress
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from perception.errors import BackendError
from surgeye.api import signin
from surgeye.api.errors import explain, problem, wants_page
from surgeye.api.sessions import COOKIE, Sessions

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Access:
    def __init__(self, app: ASGIApp, keys: Sequence[str], sessions: Sessions | None) -> None:
        """Without `sessions`, only keys get in."""
        self._app, self._keys, self._sessions = app, keys, sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def harden(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        reply = await self._intercept(HTTPConnection(scope), receive)
        return await (reply or self._app)(scope, receive, harden)

    async def _intercept(self, request: HTTPConnection, receive: Receive) -> Response | None:
        """A refusal or the sign-in page, or None to let the request through."""
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        # A page cannot add this header to a request for another site, so a valid key settles everything.
        if scheme.lower() == "bearer" and signin.is_key(key.strip(), self._keys):
            return None
        # Without keys, only the host name stops a site that points its own name at 127.0.0.1.
        if not self._keys and not is_loopback(_hostname(request.headers.get("host", ""))):
            return problem(403, "This server answers only as localhost. Set SURGEYE_API_KEYS to use another name.")
        if _is_from_another_site(request):
            return problem(403, "Requests from other web pages are not allowed.")
        if not self._keys or request.scope["path"] == "/healthz":
            return None
        if not self._sessions:
            return problem(401, "Send one of SURGEYE_API_KEYS as `Authorization: Bearer KEY`.")
        return await self._by_session(request, receive, self._sessions)

    async def _by_session(self, request: HTTPConnection, receive: Receive, sessions: Sessions) -> Response | None:
        if request.scope["type"] == "http" and request.scope["path"] in (signin.SIGN_IN, signin.SIGN_OUT):
            return await signin.respond(Request(request.scope, receive), self._keys, sessions)
        try:
            if await run_in_threadpool(sessions.is_live, request.cookies.get(COOKIE, "")):
                return None
        except BackendError as error:
            status, message = explain(error)
            if not wants_page(request):
                return problem(status, message)
            return signin.page(signin.address(request), message, status)
        if wants_page(request):
            return signin.page(signin.address(request), status=401)
        return problem(401, "Send one of SURGEYE_API_KEYS as `Authorization: Bearer KEY`, or sign in at /signin.")


def _hostname(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_from_another_site(request: HTTPConnection) -> bool:
    headers = request.headers
    site, origin = headers.get("sec-fetch-site"), headers.get("origin")
    if site == "same-origin":  # The browser's own word, which holds behind a proxy that rewrites Host.
        return False
    if origin is not None:
        return origin.partition("://")[2].lower() != headers.get("host", "").lower()
    # Images and videos in other pages come without an Origin. Following a link is fine.
    return site in ("cross-site", "same-site") and headers.get("sec-fetch-dest") != "document"
