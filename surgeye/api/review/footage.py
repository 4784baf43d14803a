"""Footage for the player."""

import io
from contextlib import closing
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import Response
from PIL import Image

from memory_store.cases import Case
from perception.errors import NotFoundError
from surgeye.api.common import Slots, Wired
from surgeye.api.replies import binary, stored
from surgeye.api.review.evidence import Seconds
from surgeye.exports.playable import Playback, browser_format, copy_key

router = APIRouter(prefix="/v1/cases/{case_id}", tags=["review"])

_PICTURES = Slots(8, "picture requests")


def _with_footage(case_id: str, service: Wired) -> Case:
    case = service.case(case_id)
    if not case.parts:
        raise NotFoundError(f"Case {case.id} has no footage.")
    return case


Filmed = Annotated[Case, Depends(_with_footage)]


@router.get("/playback")
def get_playback(case: Filmed, request: Request) -> Playback:
    """Whether `/video` has something that a browser plays."""
    return request.app.state.copies.state(case)


@router.post("/playback")
def make_playable_copy(case: Filmed, request: Request) -> Playback:
    """Start making a playable copy, unless there is one."""
    return request.app.state.copies.start(case)


@router.get("/video", **binary("video/mp4", "video/webm"))
def get_video(case: Filmed, request: Request, service: Wired) -> Response:
    """The playable copy, or else the recording if browsers play it. It honours `Range`."""
    media, wanted = service.store.media, request.headers.get("range")
    if media.exists(copy_key(case.id)):
        return stored(media, copy_key(case.id), "video/mp4", wanted)
    if kind := browser_format(media, case):
        return stored(media, case.parts[0], f"video/{kind}", wanted)
    raise NotFoundError("Browsers cannot play this recording. POST to its /playback to make a copy that they can.")


@router.get("/picture", **binary("image/jpeg"))
def get_picture(case: Filmed, service: Wired, at: Seconds = 0) -> Response:
    """The frame that the models see for a moment. Damage is black."""
    at = min(at, max(0.0, case.duration - 0.001))
    with _PICTURES.take(), closing(service.recording(case.id).pictures(service.settings.fps, at)) as pictures:
        pixels = next((picture.image for picture in pictures), None)
    content = io.BytesIO()
    (Image.new("RGB", (16, 9)) if pixels is None else Image.fromarray(pixels)).save(content, "JPEG", quality=88)
    return Response(content.getvalue(), media_type="image/jpeg")
