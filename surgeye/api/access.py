"""Who may make a request. As middleware, it comes before any body is read and covers mounted applications too."""

import ipaddress
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from surgeye.api import signin
from surgeye.api.errors import problem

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
    def __init__(self, app: ASGIApp, keys: Sequence[str]) -> None:
        self._app, self._keys = app, signin.Keys(keys)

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
        path, method = request.scope["path"], request.scope.get("method")
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        # A page cannot add this header to a request for another site, so a valid key settles everything.
        if scheme.lower() == "bearer" and self._keys.accept(key.strip()):
            return None
        # Without keys, only the host name stops a site that points its own name at 127.0.0.1.
        if not self._keys and not is_loopback(_hostname(request.headers.get("host", ""))):
            return problem(403, "This server answers only as localhost. Set SURGEYE_API_KEYS to use another name.")
        if _is_from_another_site(request):
            return problem(403, "Requests from other web pages are not allowed.")
        if not self._keys or path == "/healthz":
            return None
        if method and path in (signin.SIGN_IN, signin.SIGN_OUT):
            return await signin.respond(Request(request.scope, receive), self._keys)
        if self._keys.accept_session(request.cookies.get(signin.COOKIE, "")):
            return None
        if method == "GET" and "text/html" in request.headers.get("accept", ""):
            return signin.page(request.url.path, status=401)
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
