"""A live case at a glance."""

import time
from typing import Literal

from pydantic import BaseModel, Field

from memory_store.cases import Case
from memory_store.feeds import Feed
from memory_store.store import Store
from memory_store.timeline import Timeline
from memory_store.watches import Watch
from perception.manifest import Manifest
from skills.provider import StoredEvidence
from skills.query import run_query
from skills.types import INSTANT
from skills.view import CaseView

_QUIET_SECONDS = 6.0

Condition = Literal["waiting", "receiving", "interrupted", "ended"]


class Current(BaseModel):
    """A label that is present at the end of the evidence, or if `unsure`, may be."""

    task: str
    label: str
    so_far: float = Field(description="The best guess at its seconds in the whole case.")
    unsure: bool


class Remaining(BaseModel):
    """The value and bounds of `time_remaining()`, in seconds."""

    value: float
    low: float
    high: float


class LiveState(BaseModel):
    case: Case = Field(description="While it is live, its `duration` is how far the evidence reaches.")
    feed: Condition = "ended"
    behind: float | None = Field(None, description="Seconds since the newest footage with evidence arrived.")
    elapsed: float = Field(description="Seconds since the feed began.")
    parts: int = Field(0, description="How many have arrived, which is also the number of the next.")
    problem: str | None = Field(None, description="Why the footage is not being analysed.")
    now: list[Current] = []
    remaining: Remaining | None = None
    watches: list[Watch]


def live_now(case: Case) -> float:
    """The last moment that has evidence. It lies just before the end, where whatever is present still goes on."""
    return max(0.0, case.duration - INSTANT)


def forecast(store: Store, manifest: Manifest, case_id: str, at: float) -> Remaining | None:
    found = run_query(CaseView(StoredEvidence(store, case_id, manifest=manifest), at), "time_remaining()")
    if not (found.bounds and isinstance(found.value, int | float)):
        return None
    return Remaining(value=found.value, low=found.bounds[0], high=found.bounds[1])


def live_state(store: Store, case_id: str) -> LiveState:
    """Without the forecast."""
    # In this order, a feed that has just closed never comes with a case that is still live.
    feed, case, now = store.feeds.get(case_id), store.cases.get(case_id), time.time()
    state = LiveState(case=case, elapsed=now - case.created_at, watches=store.watches.list(case.id))
    if feed is not None:
        state.feed, state.parts, state.problem = _condition(store, feed, now), feed.parts, feed.problem
    if feed is not None and feed.shown_at and not feed.ended:
        state.behind = round(max(0.0, now - feed.shown_at), 1)
        state.now = _current(store.timeline(case.id), live_now(case))
    return state


def _condition(store: Store, feed: Feed, now: float) -> Condition:
    if feed.ended:
        return "ended"
    newest = store.feeds.parts(feed.case_id, feed.parts - 1, 1)
    return "waiting" if not newest else "receiving" if now - newest[0].received_at < _QUIET_SECONDS else "interrupted"


def _current(timeline: Timeline, now: float) -> list[Current]:
    lanes = (lane for task in timeline.labels for lane in timeline.lanes(task))
    return [
        Current(
            task=lane.task, label=lane.label, so_far=(lane.present | lane.leaning).duration, unsure=now in lane.unsure
        )
        for lane in lanes
        if now in lane.present or now in lane.unsure
    ]
