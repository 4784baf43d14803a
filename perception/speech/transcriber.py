"""What turns a recording into words, here or on the perception server."""

from typing import Literal, Protocol

from pydantic import BaseModel, Field


class Transcript(BaseModel):
    text: str
    sure: bool = Field(description="If false, the speaker should read the text before it is used.")


class SpeechModel(BaseModel):
    name: str
    state: Literal["idle", "downloading", "loading", "ready"] = "idle"
    progress: float = Field(0, description="Of the download, from 0 to 1.")


class Transcriber(Protocol):
    """Safe to call from several threads."""

    @property
    def model(self) -> SpeechModel: ...

    def transcribe(self, recording: bytes, prompt: str) -> Transcript:
        """`prompt` has words to expect, the most important first. Raises InputError if nobody speaks."""
        ...
