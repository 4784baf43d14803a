"""Live cases. Clients send footage, and no route takes an address to open."""

import time
from collections.abc import AsyncIterator
from typing import Annotated

import anyio
import anyio.to_thread
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, ConfigDict, Field

from memory_store.cases import Case
from memory_store.media import MissingMediaError
from memory_store.watches import Watch
from perception.errors import NotFoundError
from perception.procedure_names import MAX_LENGTH
from skills.check import MAX_LENGTH as MAX_QUERY
from surgeye.api.common import UPLOADS, Wired
from surgeye.api.errors import explain
from surgeye.api.forms import body
from surgeye.api.replies import binary
from surgeye.api.rest.stream import sse
from surgeye.live.feeds import MAX_PART_BYTES, MAX_PARTS
from surgeye.live.follower import picture_key
from surgeye.live.state import LiveState
from surgeye.live.watching import pin
from surgeye.service import Service

router = APIRouter(prefix="/v1", tags=["live"])

_POLL_SECONDS, _STATE_SECONDS = 0.2, 1.0
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class NewFeed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str | None = None
    procedure: str | None = Field(None, max_length=MAX_LENGTH)


class NewWatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str = Field(min_length=1, max_length=MAX_QUERY, description="One that gives yes or no.")


@router.post("/live")
def begin_feed(feed: NewFeed, service: Wired) -> Case:
    """A case that is `live`, and has no footage yet."""
    return service.live.begin(feed.name, feed.procedure)


@router.get("/live")
def list_live_cases(service: Wired) -> list[Case]:
    return service.store.cases.list("live")


@router.put(
    "/cases/{case_id}/live/parts/{number}",
    status_code=204,
    max_body_size=MAX_PART_BYTES,
    openapi_extra={"requestBody": {"required": True, "content": _BYTES}},
)
def add_feed_part(
    case_id: str,
    number: Annotated[int, Path(ge=0, le=MAX_PARTS)],
    request: Request,
    service: Wired,
    start: Annotated[float | None, Query(ge=0, le=10**6, description="It begins a new file, at this time.")] = None,
) -> None:
    """The next bytes of a video that can be read as it grows, such as fragmented MP4 or WebM. A retry is safe."""
    with UPLOADS.take():
        service.live.add(case_id, number, b"".join(body(request, MAX_PART_BYTES)), start)


@router.post("/cases/{case_id}/live/hold", status_code=204)
def hold_feed(case_id: str, service: Wired) -> None:
    """Keep a feed open that has no footage for now. One that is silent for three minutes is ended."""
    service.live.hold(case_id)


@router.post("/cases/{case_id}/live/end")
def end_feed(case_id: str, service: Wired) -> Case:
    """The case stays `live` until its recording has been put together."""
    service.live.end(case_id)
    return service.case(case_id)


@router.get("/cases/{case_id}/live")
def get_live_state(case_id: str, service: Wired) -> LiveState:
    return service.live.state(case_id)


@router.get("/cases/{case_id}/live/events", **binary("text/event-stream"))
def stream_live_state(case_id: str, service: Wired) -> EventSourceResponse:
    """Server-sent events until the case is no longer live: its `state`, and a `watch` whenever one turns true."""
    return EventSourceResponse(_events(service, service.live.state(case_id)), headers={"X-Accel-Buffering": "no"})


@router.get("/cases/{case_id}/live/picture", **binary("image/jpeg"))
def get_live_picture(case_id: str, service: Wired) -> Response:
    """The newest frame that the models have seen."""
    try:
        with service.store.media.open(picture_key(service.case(case_id).id)) as file:
            return Response(file.read(), headers={"Cache-Control": "no-store"}, media_type="image/jpeg")
    except MissingMediaError:
        raise NotFoundError("This case is not live, or has no picture yet.") from None


@router.get("/cases/{case_id}/watches")
def list_watches(case_id: str, service: Wired) -> list[Watch]:
    return service.store.watches.list(service.case(case_id).id)


@router.post("/cases/{case_id}/watches")
def add_watch(case_id: str, watch: NewWatch, service: Wired) -> Watch:
    """Each time that it turns true, the case gets a note. It is a bookmark for review, and no alarm to rely on."""
    return pin(service.store, service.live.receiving(case_id).case_id, watch.query)


@router.delete("/cases/{case_id}/watches/{watch_id}")
def remove_watch(case_id: str, watch_id: str, service: Wired) -> Watch:
    """Its notes stay."""
    return service.store.watches.remove(service.case(case_id).id, watch_id)


async def _events(service: Service, state: LiveState) -> AsyncIterator[bytes]:
    case_id, told = state.case.id, {watch.id: len(watch.marks) for watch in state.watches}
    while True:
        for watch in state.watches:
            for mark in watch.marks[told.get(watch.id, 0) :]:
                yield sse({"id": watch.id, "query": watch.query, "reading": watch.reading, "time": mark}, "watch")
            told[watch.id] = len(watch.marks)
        yield sse(state, "state")
        if state.case.status != "live":
            return
        try:
            await _change(service, state.case)
            state = await anyio.to_thread.run_sync(service.live.state, case_id)
        except Exception as error:
            yield sse(dict(zip(("status", "detail"), explain(error), strict=True)), "error")
            return


async def _change(service: Service, case: Case) -> None:
    """Waits for new evidence, but not so long that the rest of the state grows old."""
    due = time.monotonic() + _STATE_SECONDS
    while time.monotonic() < due:
        await anyio.sleep(_POLL_SECONDS)
        if (await anyio.to_thread.run_sync(service.store.cases.get, case.id)).duration != case.duration:
            return
