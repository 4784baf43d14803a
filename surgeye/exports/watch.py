"""Stops an export that nobody wants any more."""

import threading
import time

from agent.deadline import Deadline
from surgeye.service import Service

_LOOK_SECONDS = 0.25


class Watch:
    """Raises AbandonedError once the client has left, and NotFoundError once the case is deleted."""

    def __init__(self, service: Service, case_id: str, abandoned: threading.Event | None = None) -> None:
        self._service, self._case_id = service, case_id
        self.deadline = Deadline(abandoned=abandoned)
        self._due = 0.0

    def check(self) -> None:
        """Cheap enough for every frame, as it asks the database only now and then."""
        self.deadline.check()
        if time.monotonic() >= self._due:
            self.confirm()

    def confirm(self) -> None:
        """`check` without the short cut, for a file that is about to be handed over."""
        self.deadline.check()
        self._service.case(self._case_id)
        self._due = time.monotonic() + _LOOK_SECONDS
