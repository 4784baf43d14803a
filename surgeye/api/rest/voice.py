"""Speech to text, for spoken questions and notes. Neither the sound nor the words are stored."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from perception.errors import TooLargeError
from perception.speech.sound import MAX_BYTES, MAX_SECONDS
from perception.speech.transcriber import SpeechModel, Transcriber, Transcript
from surgeye.api.common import Slots, Wired
from surgeye.api.forms import UNLIMITED, body
from surgeye.voice import vocabulary

_RECORDINGS = Slots(16, "recordings")
_MAX_PROMPT = 2000
"""Characters. Whisper reads fewer still."""
_SOUND = {
    "required": True,
    "description": f"A WAV, WebM, Ogg, MP4, MP3 or FLAC file of at most {MAX_SECONDS} seconds.",
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}

router = APIRouter(tags=["voice"])


async def _transcriber(request: Request) -> Transcriber:
    return request.app.state.transcriber


Listening = Annotated[Transcriber, Depends(_transcriber)]


@router.get("/v1/speech")
def speech_model(transcriber: Listening) -> SpeechModel:
    """The speech model's set-up, which the first recording with speech in it starts and waits for."""
    return transcriber.model


@router.post("/v1/speech", max_body_size=UNLIMITED, openapi_extra={"requestBody": _SOUND})
def transcribe(
    request: Request,
    service: Wired,
    transcriber: Listening,
    case_id: Annotated[str, Query(description="The case whose vocabulary to expect.")] = "",
    prompt: Annotated[str, Query(max_length=_MAX_PROMPT, description="Other words to expect.")] = "",
) -> Transcript:
    """The words in a recording. If nobody speaks, the status is 422."""
    if case_id and request.app.state.has_database:
        timeline = service.timeline(case_id)
        prompt = f"{prompt} {vocabulary(timeline.procedure.name, timeline.labels)}".strip()[:_MAX_PROMPT]
    with _RECORDINGS.take():
        try:
            recording = b"".join(body(request, MAX_BYTES))
        except TooLargeError:
            raise TooLargeError(f"The recording is larger than the limit of {MAX_BYTES / 10**6:g} MB.") from None
        return transcriber.transcribe(recording, prompt)
