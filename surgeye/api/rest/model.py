"""Whether the language model is ready for questions."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from agent.engines.base import Engine, Readiness
from surgeye.api.common import Wired

router = APIRouter(tags=["chat"])

_POLL_SECONDS = 0.25


class LanguageModel(BaseModel):
    name: str | None = Field(description="Null if the choice is left to a model server.")
    state: Literal["ready", "preparing", "failed"]
    detail: str = Field(description="The step of the set-up that is under way, or why it failed.")
    progress: float = Field(description="Of that step, from 0 to 1.")


@router.get("/v1/model")
def language_model(service: Wired) -> LanguageModel:
    """The embedded model's set-up. A model server is not contacted, and always counts as ready."""
    # A remote engine would ask its server for the name, and hang or fail with it.
    name = service.settings.llm_model if service.settings.llm_url else service.engine.name
    return LanguageModel(name=name, **asdict(service.engine.readiness))


@contextmanager
def reporting_set_up(engine: Engine, report: Callable[[Readiness], None]) -> Iterator[None]:
    """Meanwhile `report` gets, from another thread, each change in a set-up that is under way, and then its end."""
    done = threading.Event()

    def watch() -> None:
        told = Readiness()
        while not done.wait(_POLL_SECONDS):
            if (now := engine.readiness) != told and "preparing" in (now.state, told.state):
                report(told := now)

    watcher = threading.Thread(target=watch, name="set-up", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
