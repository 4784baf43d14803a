"""Takes a live feed's footage in, part by part. It never opens a source, and analyses nothing."""

import io
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Protocol

from memory_store.cases import Case
from memory_store.details import checked_name
from memory_store.feeds import Feed, Part
from memory_store.store import Store
from perception.errors import BackendError, BusyError, InputError, NotFoundError, TooLargeError
from perception.manifest import Manifest
from perception.media.part import MAX_SECONDS
from perception.procedure_names import typed_procedure
from surgeye.intake import MAX_PARTS as MAX_FILES
from surgeye.live.state import LiveState, forecast, live_now, live_state

MAX_FEEDS = 8
MAX_PART_BYTES = 32 * 2**20
MAX_PARTS = 500_000
MAX_TAKES = MAX_FILES // 2
"""Each becomes a file of the recording, and so does the gap before it."""
_FORECAST_SECONDS = 15


class Destination(Protocol):
    """Where a sender's footage goes: to `Receiver`, in this process or over HTTP."""

    def begin(self, name: str | None, procedure: str | None) -> Case: ...

    def add(self, case_id: str, number: int, content: bytes, start: float | None) -> None: ...

    def hold(self, case_id: str) -> None: ...

    def end(self, case_id: str) -> None: ...

    def state(self, case_id: str) -> LiveState: ...


class Receiver:
    def __init__(self, store: Store, max_bytes: int, manifest: Callable[[], Manifest]) -> None:
        self._store, self._feeds, self._max_bytes = store, store.feeds, max_bytes
        self._forecast = lru_cache(MAX_FEEDS)(lambda case_id, at: forecast(store, manifest(), case_id, at))

    def begin(self, name: str | None = None, procedure: str | None = None) -> Case:
        name = checked_name(name or time.strftime("Live %Y-%m-%d %H:%M"))
        case = Case(name=name, procedure=typed_procedure(procedure), status="live", duration=0)
        if sum(not feed.ended for feed in self._feeds.list()) >= MAX_FEEDS:
            raise BusyError(f"{MAX_FEEDS} feeds are live, which is the limit. End one first.")
        return self._feeds.begin(case)

    def add(self, case_id: str, number: int, content: bytes, start: float | None = None) -> None:
        """Parts count from 0, and one may be sent again. With `start`, it begins a take at that time."""
        feed = self.receiving(case_id)
        part = Part(feed.case_id, number, 0.0 if number == 0 else start, len(content), time.time())
        if number < feed.parts and [each.size for each in self._feeds.parts(case_id, number, 1)] == [part.size]:
            return
        self._check(feed, part)
        self._store.media.put(part.key, io.BytesIO(content))
        try:
            self._feeds.add(part)
        except NotFoundError:  # Deleted meanwhile.
            self._store.media.delete_case(case_id)
            raise

    def hold(self, case_id: str) -> None:
        """The sender has no footage for now, and is still there."""
        self._feeds.update(self.receiving(case_id).case_id, heard_at=time.time())

    def end(self, case_id: str) -> None:
        self._feeds.update(self._store.cases.get(case_id).id, ended=True)

    def state(self, case_id: str) -> LiveState:
        state = live_state(self._store, case_id)
        if state.now and (at := live_now(state.case) // _FORECAST_SECONDS * _FORECAST_SECONDS):
            with suppress(BackendError):  # The perception server, which has the pack, may be down.
                state.remaining = self._forecast(case_id, at)
        return state

    def receiving(self, case_id: str) -> Feed:
        feed = self._feeds.get(self._store.cases.get(case_id).id)
        if feed is None or feed.ended:
            raise InputError(f"Case {case_id} is not live, or its feed has ended.")
        return feed

    def _check(self, feed: Feed, part: Part) -> None:
        if part.number != feed.parts:
            raise InputError(f"The next part of this feed is number {feed.parts}, not {part.number}.")
        if not part.size:
            raise InputError("The part is empty.")
        takes = self._feeds.takes(feed.case_id) if part.start is not None else []
        if takes and (part.start or 0) <= (takes[-1].start or 0):
            raise InputError(f"A take must start after the one before it, which starts at {takes[-1].start:g} s.")
        for is_reached, limit in (
            (feed.size + part.size > self._max_bytes, f"{self._max_bytes / 10**9:g} GB (SURGEYE_MAX_UPLOAD)"),
            ((part.start or 0) >= MAX_SECONDS - 1, "24 hours"),
            (part.number >= MAX_PARTS, f"{MAX_PARTS:,} parts"),
            (len(takes) >= MAX_TAKES, f"{MAX_TAKES:,} takes"),
        ):
            if is_reached:
                self.end(feed.case_id)
                raise TooLargeError(f"The feed has reached the limit of {limit}, and was ended. Its case is kept.")
