"""The application that `surgeye serve` runs."""

from fastapi import FastAPI

from surgeye.api import cases, chat, comparison, model, perception, query, traces
from surgeye.api.base import base_app
from surgeye.api.departures import Departures
from surgeye.api.review import Review
from surgeye.service import Service


def create_app(service: Service) -> FastAPI:
    """Analysis is a `Worker`'s business, in this process or another."""
    review = Review(service)
    app = base_app(service, "SurgEye", review.lifespan)
    for routes in (cases, chat, query, model, comparison, traces, perception):
        app.include_router(routes.router)
    review.install(app)
    app.add_middleware(Departures)
    return app
