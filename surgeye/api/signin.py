"""Signing in from a browser, which trades a key for a cookie so that links and the player work too."""

import hashlib
import hmac
import html
import re
from collections.abc import Sequence
from pathlib import Path
from string import Template
from urllib.parse import parse_qs

from itsdangerous import TimestampSigner
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

SIGN_IN, SIGN_OUT = "/signin", "/signout"
COOKIE = "surgeye_session"
SESSION_SECONDS = 12 * 3600
_MAX_FORM = 8192
_PAGE = Template(Path(__file__).with_name("signin.html").read_text("utf-8"))


class Keys:
    """A session is the time of signing in, signed with a key. Every server accepts it, until that key is withdrawn."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = keys

    def __bool__(self) -> bool:
        return bool(self._keys)

    def accept(self, key: str) -> bool:
        return any(hmac.compare_digest(key.encode(), known.encode()) for known in self._keys)

    def accept_session(self, session: str) -> bool:
        return any(_signer(key).validate(session, SESSION_SECONDS) for key in self._keys)


def page(destination: str = "/", message: str = "", status: int = 200) -> Response:
    content = _PAGE.substitute(destination=html.escape(destination), message=html.escape(message))
    return HTMLResponse(content, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


async def respond(request: Request, keys: Keys) -> Response:
    if request.method != "POST":
        return page()
    if request.url.path == SIGN_OUT:
        response = RedirectResponse(SIGN_IN, 303)
        response.delete_cookie(COOKIE)
        return response
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_FORM:
            return page(message="That is too long to be a key.", status=413)
    form = parse_qs(body.decode(errors="replace"))
    key, destination = form.get("key", [""])[0].strip(), form.get("next", ["/"])[0]
    if not re.fullmatch(r"/([\w-][\w./-]*)?", destination, re.ASCII):  # Only ever a path on this server.
        destination = "/"
    if not keys.accept(key):
        return page(destination, "That key is not valid.", 401)
    response = RedirectResponse(destination, 303)
    session = _signer(key).sign("session").decode()
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(COOKIE, session, SESSION_SECONDS, httponly=True, samesite="lax", secure=secure)
    return response


def _signer(key: str) -> TimestampSigner:
    return TimestampSigner(key, salt=COOKIE, key_derivation="hmac", digest_method=hashlib.sha256)
