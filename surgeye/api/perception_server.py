"""The application that `surgeye serve-perception` runs: one model for every worker, and no database."""

from typing import Annotated

from fastapi import APIRouter, FastAPI, Query, Request

from perception.manifest import RECOGNISER, Manifest
from perception.remote import Device, Perceived, unpack_images
from perception.speech.local import LocalTranscriber
from perception.stage import Perceiver
from surgeye.api.base import base_app
from surgeye.api.common import Slots, Wired
from surgeye.api.forms import UNLIMITED, body
from surgeye.api.rest import perception, voice
from surgeye.batching import BatchingPerceiver
from surgeye.service import Service
from surgeye.settings import Settings

_MAX_PIXEL_BYTES = 256 * 10**6
_BATCHES = Slots(64, "batches")
_PIXELS = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}

router = APIRouter(tags=["perception"])


@router.get("/v1/pack")
def get_pack(service: Wired) -> Manifest:
    return service.perceiver.manifest


@router.get("/v1/device")
def get_device(service: Wired) -> Device:
    return Device(device=service.perceiver.device_name)


@router.post("/v1/frames", max_body_size=UNLIMITED, openapi_extra={"requestBody": _PIXELS})
def perceive_frames(
    request: Request,
    service: Wired,
    size: Annotated[list[str], Query(description="Each image's WIDTHxHEIGHT.")],
    task: Annotated[list[str], Query()] = [],  # noqa: B006
) -> Perceived:
    """The per-frame stage. The body is the images' RGB bytes, one after another."""
    manifest = service.perceiver.manifest
    with _BATCHES.take():
        images = unpack_images(size, b"".join(body(request, _MAX_PIXEL_BYTES)))
        for name in task:
            if name != RECOGNISER or not manifest.recogniser:
                manifest.pathways_of(name)
        return Perceived(pack=manifest.identity, outputs=service.perceiver.perceive(images, task))


def create_perception_app(settings: Settings, model: Perceiver) -> FastAPI:
    app = base_app(Service(settings, perceiver=BatchingPerceiver(model)), "SurgEye perception", has_database=False)
    app.state.transcriber = LocalTranscriber(settings.speech_model, settings.device)
    for routes in (router, perception.router, voice.router):
        app.include_router(routes)
    return app
