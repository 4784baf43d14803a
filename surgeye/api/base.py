"""What every SurgEye server has: access control, error replies, limits, logs, metrics and a health check."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Any

import anyio.to_thread
from fastapi import FastAPI

from surgeye import __version__
from surgeye.api import errors, health
from surgeye.api.access import Access
from surgeye.api.observe import Observe
from surgeye.api.sessions import Sessions
from surgeye.integrity import Inspector, sqlite_files
from surgeye.service import Service

MAX_BODY = 2**20
"""For every route that takes no footage."""
_THREADS = 256
"""More than the bounded queues can occupy together, so that a full one starves no other route."""

Lifespan = Callable[[FastAPI], AbstractAsyncContextManager[object]]


def base_app(service: Service, title: str, lifespan: Lifespan | None = None, *, has_database: bool = True) -> FastAPI:
    @asynccontextmanager
    async def run(app: FastAPI) -> AsyncIterator[None]:
        anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS
        async with lifespan(app) if lifespan else nullcontext():
            yield

    app = FastAPI(
        title=title,
        version=__version__,
        lifespan=run,
        docs_url=None,  # Both documentation pages load scripts from outside.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=MAX_BODY,
        responses=errors.RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.has_database = service, has_database
    app.state.inspector = Inspector(sqlite_files(service.settings))
    errors.install(app)
    app.include_router(health.router)
    app.add_middleware(Access, keys=service.settings.api_keys, sessions=Sessions(service) if has_database else None)
    app.add_middleware(Observe)
    if service.settings.api_keys:
        _document_keys(app)
    return app


def _document_keys(app: FastAPI) -> None:
    """FastAPI describes the security of dependencies only, and keys are checked in middleware."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"key": []}]
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
