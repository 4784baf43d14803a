"""The record of how an answer came about."""

import time
from collections.abc import Callable
from typing import Any

Step = dict[str, Any]
"""JSON. `type` is model, query, read_back, limit or error."""


class Tracer:
    def __init__(self, on_step: Callable[[Step], None] | None = None) -> None:
        self.steps: list[Step] = []
        self._on_step = on_step
        self._began = time.perf_counter()

    @property
    def seconds(self) -> float:
        return round(time.perf_counter() - self._began, 3)

    def add(self, type_: str, started: float | None = None, **details: Any) -> None:
        now = time.perf_counter()
        started = started or now
        step = {"type": type_, "start": round(started - self._began, 3), "seconds": round(now - started, 3), **details}
        self.steps.append(step)
        if self._on_step:
            self._on_step(step)
