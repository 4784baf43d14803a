"""Lets the models of one process take turns on the processor.

Each library runs a thread on every core, and its threads spin while they wait for each other. Two models at once
therefore take many times as long as one after the other.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from enum import IntEnum

_REST, _LONGEST_REST = 3, 6.0
"""While more urgent work goes on, a turn is followed by this many times its length without one, up to so long."""
_PAUSE = 1.2
"""Work still goes on if its last turn ended within this many seconds."""
_POLL_SECONDS = 0.05


class Work(IntEnum):
    """The most urgent first."""

    QUESTION = 0
    LIVE = 1
    BULK = 2


@dataclass(eq=False)
class _Ticket:
    work: Work


class Turns:
    """First come, first served, but less urgent work rests between its turns. So all work keeps moving."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._tickets: list[_Ticket] = []
        self._running: _Ticket | None = None
        self._ended = dict.fromkeys(Work, float("-inf"))
        self._rested = dict(self._ended)

    @contextmanager
    def take(self, work: Work) -> Iterator[None]:
        ticket, began = _Ticket(work), 0.0
        try:
            with self._changed:
                self._tickets.append(ticket)
                while self._running or self._next() is not ticket:
                    self._changed.wait(_POLL_SECONDS)
                self._running, began = ticket, time.monotonic()
            yield
        finally:
            with self._changed:
                self._tickets.remove(ticket)
                if self._running is ticket:
                    self._running, self._ended[work] = None, time.monotonic()
                    self._rested[work] = self._ended[work] + min(_REST * (self._ended[work] - began), _LONGEST_REST)
                self._changed.notify_all()

    def _next(self) -> _Ticket | None:
        now = time.monotonic()
        recent = [work for work, ended in self._ended.items() if now - ended < _PAUSE]
        most_urgent = min([ticket.work for ticket in self._tickets] + recent)
        return next((t for t in self._tickets if t.work == most_urgent or now >= self._rested[t.work]), None)


def _models_compete() -> bool:
    """Not if each is held to half of the cores or fewer."""
    threads = os.environ.get("OMP_NUM_THREADS", "")
    return not threads.isdecimal() or 2 * int(threads) > (os.cpu_count() or 1)


turn = Turns().take if _models_compete() else nullcontext
"""A block in which a model computes on the processor. It should last a few seconds at most, and cannot be nested."""
