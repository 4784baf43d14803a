"""The application that `surgeye serve` runs."""

from fastapi import FastAPI

from surgeye.api import cases, chat, perception, traces
from surgeye.api.base import base_app
from surgeye.service import Service


def create_app(service: Service) -> FastAPI:
    """Analysis is a `Worker`'s business, in this process or another."""
    app = base_app(service, "SurgEye")
    for routes in (cases, chat, traces, perception):
        app.include_router(routes.router)
    return app
