"""Speech to text on the perception server, for an API process without torch."""

from typing import TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from perception.errors import BackendError, BusyError, InputError, TooLargeError
from perception.remote import RemotePerceiver
from perception.speech.transcriber import SpeechModel, Transcript

_ERRORS = {413: TooLargeError, 422: InputError, 429: BusyError, 503: BackendError}

Reply = TypeVar("Reply", bound=BaseModel)


class _Problem(BaseModel):
    detail: str


class RemoteTranscriber:
    def __init__(self, server: RemotePerceiver) -> None:
        self._server = server

    @property
    def model(self) -> SpeechModel:
        return _read(SpeechModel, self._server.send("GET", "/v1/speech", timeout=10))

    def transcribe(self, recording: bytes, prompt: str) -> Transcript:
        return _read(Transcript, self._server.send("POST", "/v1/speech", params={"prompt": prompt}, content=recording))


def _read(model: type[Reply], response: httpx2.Response) -> Reply:
    try:
        if error := _ERRORS.get(response.status_code):
            raise error(_Problem.model_validate_json(response.content).detail)
        return model.model_validate_json(response.content)
    except ValidationError:
        raise BackendError(f"The perception server answered {response.status_code}: {response.text[:200]}") from None
