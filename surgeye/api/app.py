"""The application that `surgeye serve` runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI

from surgeye.api.base import base_app
from surgeye.api.departures import Departures
from surgeye.api.mcp.endpoint import McpEndpoint
from surgeye.api.openai import completions
from surgeye.api.rest import cases, chat, comparison, live, model, perception, query, stream, traces, voice
from surgeye.api.review import (
    cohort,
    conversations,
    corrections,
    evidence,
    exports,
    footage,
    labels,
    notes,
    operative_notes,
    pages,
    procedures,
    reels,
)
from surgeye.exports.playable import Copies
from surgeye.service import Service
from surgeye.voice import make_transcriber

_REST = (cases, live, chat, query, stream, model, comparison, traces, voice, perception)
_REVIEW = (
    evidence,
    footage,
    corrections,
    notes,
    labels,
    conversations,
    exports,
    cohort,
    procedures,
    operative_notes,
    reels,
    pages,
)


def create_app(service: Service) -> FastAPI:
    """Analysis is a `Worker`'s business, in this process or another."""
    mcp = McpEndpoint(service)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(Copies(service)) as app.state.copies:
            async with mcp.run():
                yield

    app = base_app(service, "SurgEye", lifespan)
    app.state.transcriber = make_transcriber(service.settings)
    for routes in (*_REST, *_REVIEW, completions):
        app.include_router(routes.router)
    app.mount("/static", pages.Assets(directory=pages.WEB))
    app.router.add_route("/mcp", mcp, ["POST"], include_in_schema=False)  # type: ignore[arg-type]
    app.add_exception_handler(404, pages.missing)
    app.add_middleware(Departures)
    return app
