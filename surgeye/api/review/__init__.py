"""The review page with the routes behind it, and the protocols of other clients: OpenAI's and MCP."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI

from surgeye.api.review import cohort, completions, corrections, evidence, exports, footage, pages, stream
from surgeye.api.review.mcp import McpEndpoint
from surgeye.exports.playable import Copies
from surgeye.service import Service


class Review:
    """Its `lifespan` must be the application's."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._mcp = McpEndpoint(service)

    def install(self, app: FastAPI) -> None:
        for routes in (evidence, footage, corrections, exports, cohort, stream, completions, pages):
            app.include_router(routes.router)
        app.mount("/static", pages.Assets(directory=pages.WEB))
        app.router.add_route("/mcp", self._mcp, ["POST"], include_in_schema=False)  # type: ignore[arg-type]

    @asynccontextmanager
    async def lifespan(self, app: FastAPI) -> AsyncIterator[None]:
        with closing(Copies(self._service)) as app.state.copies:
            async with self._mcp.run():
                yield
