"""Tells a route, which runs in a thread and cannot be cancelled, that its client has left."""

import asyncio
import threading
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_KEY = "surgeye.abandoned"


class Departures:
    """A server reports a closed connection only to whoever awaits the next message, so this does, after the body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        left = scope[_KEY] = threading.Event()
        watcher: asyncio.Task[Message] | None = None

        async def watch() -> Message:
            while (message := await receive())["type"] != "http.disconnect":
                pass
            left.set()
            return message

        async def watched() -> Message:
            nonlocal watcher
            if watcher:  # A streamed reply listens too, and cancels that when it is done.
                return await asyncio.shield(watcher)
            message = await receive()
            if message["type"] == "http.request" and not message.get("more_body"):
                watcher = asyncio.create_task(watch())
            elif message["type"] == "http.disconnect":
                left.set()
            return message

        try:
            return await self._app(scope, watched, send)
        finally:
            left.set()  # Also when the server shuts down in the middle of a question.
            if watcher:
                watcher.cancel()


async def abandoned(request: Request) -> threading.Event:
    """Set once nobody waits for the reply. A route that takes a body must read it to its end."""
    if request.method == "GET":
        with suppress(ClientDisconnect):
            await request.body()
    return request.scope[_KEY]


Abandoned = Annotated[threading.Event, Depends(abandoned)]
