"""Sends a source to a case, from its first footage to its end."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from memory_store.cases import Case
from perception.errors import BackendError, InputError, TooLargeError
from surgeye.live.capture import Capture
from surgeye.live.feeds import Destination
from surgeye.live.outbox import Outbox
from surgeye.live.source import Source

_RESUME_SECONDS = 5.0
"""A source that is joined gives a little footage from before, so a resumed feed's earlier take may end this late."""


@dataclass
class Sending:
    source: Source
    destination: Destination
    name: str | None = None
    procedure: str | None = None
    resume: str | None = None
    """A live case to carry on with, in place of a new one."""
    patience: float = 120.0
    speed: float = 1.0

    def __post_init__(self) -> None:
        self.outbox = Outbox()
        self.stopping = threading.Event()
        """Set it to end the feed."""
        self._fault: Exception | None = None

    def run(self, on_begin: Callable[[Case], None] = lambda case: None) -> Case:
        """The case, once all footage is delivered. There is none unless the source gave some."""
        resumed = self.destination.state(self.resume) if self.resume else None
        if resumed and resumed.feed == "ended":
            raise InputError(f"Case {resumed.case.id} is not live, so it cannot be resumed.")
        start = max(resumed.elapsed, resumed.case.duration) + _RESUME_SECONDS if resumed and resumed.parts else 0.0
        threading.Thread(target=self._capture, args=[start], name="capture", daemon=True).start()
        try:
            if not self.outbox.wait():
                raise self._fault or InputError(f"{self.source} gave no footage.")
            case = resumed.case if resumed else self.destination.begin(self.name, self.procedure)
            on_begin(case)
            self._deliver(case.id, resumed.parts if resumed else 0)
        finally:
            self.stopping.set()
            self.outbox.close()
        if self._fault:
            raise self._fault
        return case

    def _deliver(self, case_id: str, number: int) -> None:
        try:
            self.outbox.deliver(self.destination, case_id, number)
        except TooLargeError:
            raise
        except InputError:
            with suppress(BackendError):
                if self.destination.state(case_id).feed == "ended":  # From the page, which is no fault.
                    return
            raise

    def _capture(self, start: float) -> None:
        """A source that has gone quiet blocks its reader for seconds, which stopping does not wait out."""
        options = {"patience": self.patience, "speed": self.speed, "start": start}
        capture = Capture(self.source, self.outbox.put, self.stopping, **options)

        def run() -> None:
            try:
                capture.run()
            except Exception as error:
                self._fault = error
            self.stopping.set()

        reader = threading.Thread(target=run, name="source", daemon=True)
        reader.start()
        self.stopping.wait()
        reader.join(2)
        self.outbox.close()
