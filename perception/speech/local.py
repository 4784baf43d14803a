"""Speech to text in this process."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from perception import cores, hub
from perception.errors import BackendError, InputError
from perception.speech.sound import read_sound
from perception.speech.transcriber import SpeechModel, Transcript

if TYPE_CHECKING:
    from perception.speech.whisper import Whisper

_FILES = ["*.json", "merges.txt", "model.safetensors"]
_NO_SPEECH = "No speech was heard."


class LocalTranscriber:
    """`source` is a folder or REPOSITORY[@REVISION]. It is fetched and loaded when somebody first speaks."""

    def __init__(self, source: str, device: str | None = None) -> None:
        self._source, self._device = source, device
        self.model = SpeechModel(name=source)
        self._whisper: Whisper | None = None
        self._turn = threading.Lock()

    def transcribe(self, recording: bytes, prompt: str) -> Transcript:
        sound = read_sound(recording)
        from perception.speech.activity import speech_in

        if (speech := speech_in(sound)) is None:
            raise InputError(_NO_SPEECH)
        with self._turn:
            self._whisper = self._whisper or self._load()
            with cores.turn(cores.Work.QUESTION):
                transcript = self._whisper.transcribe(speech, prompt)
        if not any(map(str.isalnum, transcript.text)):
            raise InputError(_NO_SPEECH)
        return transcript

    def _load(self) -> "Whisper":
        """After a failure, such as a download that broke off, the next recording tries again."""
        try:
            self._report(state="loading")
            folder = Path(self._source)
            if not folder.is_dir():
                folder = hub.download(self._source, _FILES, self._downloaded)
            self._report(state="loading")
            from perception.network.device import choose_device
            from perception.speech.whisper import Whisper

            whisper = Whisper(folder, choose_device(self._device))
        except Exception as error:  # The hub and transformers raise their own, their libraries' and the system's.
            self._report(state="idle")
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            advice = "Check the network and SURGEYE_SPEECH_MODEL"
            raise BackendError(f"The speech model {self._source} cannot be loaded: {cause}. {advice}.") from error
        self._report(state="ready")
        return whisper

    def _downloaded(self, share: float) -> None:
        self._report(state="downloading", progress=share)

    def _report(self, **fields: object) -> None:
        self.model = SpeechModel.model_validate({"name": self._source, **fields})
