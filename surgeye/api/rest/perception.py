"""Perception for other programs: an image or a clip in, findings out, and nothing kept."""

import shutil
import tempfile
from contextlib import nullcontext
from typing import IO, Annotated
from urllib.parse import quote

from fastapi import APIRouter, Path, Request, Response
from pydantic import BaseModel, Field

from perception.errors import InputError, NotFoundError, TooLargeError
from perception.frames import Frame, perceive_recording
from perception.media import Recording
from perception.remote import RemotePerceiver
from surgeye.api.common import CLIPS, Wired
from surgeye.api.forms import UNLIMITED, body, form_schema, read_form
from surgeye.api.rest.cases import Upload
from surgeye.intake import display_name

MAX_FRAMES = 3600
"""The reply is made in memory. Longer recordings are cases."""

router = APIRouter(tags=["perception"])


class Clip(Upload):
    fps: float = Field(1.0, gt=0, le=120)
    min_score: float | None = Field(None, ge=0, le=1, description="Replaces the pack's thresholds and smoothing.")


class Frames(BaseModel):
    frames: list[Frame]


@router.post(
    "/v1/perception/{task}",
    response_model=Frames,
    max_body_size=UNLIMITED,
    openapi_extra={"requestBody": {"required": True, "content": form_schema(Clip, parts=False)}},
)
def perceive(task: Annotated[str, Path(examples=["detection"])], request: Request, service: Wired) -> Frames | Response:
    """Run one task: `segmentation`, `detection`, `triplet`, `event`, `phase` or any other that the pack has."""
    perceiver, limit = service.perceiver, service.settings.max_upload
    if task not in perceiver.manifest.tasks:
        raise NotFoundError(f"There is no task {task[:40]!r}. The pack has: {', '.join(perceiver.manifest.tasks)}.")
    with CLIPS.take():
        if isinstance(perceiver, RemotePerceiver):
            return _forward(perceiver, task, request, limit)
        # The file has no name on disk, so not even a crash leaves it behind.
        with tempfile.TemporaryFile() as file:
            names: list[str] = []

            def keep(name: str, content: IO[bytes]) -> None:
                if names:
                    raise InputError("Send one file. A recording in parts can be uploaded as a case.")
                names.append(display_name(name))
                shutil.copyfileobj(content, file)

            def rewind() -> nullcontext[IO[bytes]]:
                file.seek(0)
                return nullcontext(file)

            clip = read_form(request, Clip, keep, limit)
            recording = Recording.open([rewind], names)
            if recording.duration * clip.fps > MAX_FRAMES:
                raise TooLargeError(f"That is more than {MAX_FRAMES:,} frames. Lower `fps`, or upload it as a case.")
            frames = perceive_recording(
                recording,
                perceiver,
                source=names[0],
                tasks=[task],
                fps=clip.fps,
                min_score=clip.min_score,
                procedure=clip.procedure,
            )
            return Frames(frames=list(frames))


def _forward(server: RemotePerceiver, task: str, request: Request, limit: int) -> Response:
    """The perception server runs both stages, which an API without torch could not."""
    headers = {"Content-Type": request.headers.get("content-type", "").encode("latin-1")}
    reply = server.send("POST", f"/v1/perception/{quote(task)}", content=body(request, limit), headers=headers)
    retry = {name: reply.headers[name] for name in ["Retry-After"] if name in reply.headers}
    return Response(reply.content, reply.status_code, retry, reply.headers.get("content-type"))
