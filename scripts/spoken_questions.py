"""Whether spoken questions get the answers of typed ones: `python -m scripts.spoken_questions FOLDER [--voice NAME]...`

A synthesiser speaks each question about the sample case, and the speech model writes it down. Only a transcript that
differs from its question goes to the language model, with that question. FOLDER keeps each result, so a run resumes.
"""

import io
import json
import subprocess
import tempfile
import time
import wave
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

from memory_store.sample import SAMPLE_ID
from perception.errors import InputError
from perception.speech.transcriber import Transcriber
from surgeye.service import Service
from surgeye.settings import Settings
from surgeye.voice import make_transcriber, vocabulary

QUESTIONS = Path(__file__).parents[1] / "benchmarks/spoken.txt"
PIPER_VOICES = ["en_US-ljspeech-medium", "en_US-john-medium"]


def speak(text: str, voice: str) -> bytes:
    """A WAV file. Piper's voices are named like `en_US-john-medium`, and eSpeak NG's like `en-us`."""
    if "_" not in voice:
        return subprocess.run(["espeak-ng", "-v", voice, "--stdout", text], capture_output=True, check=True).stdout
    from piper import SynthesisConfig

    with wave.open(file := io.BytesIO(), "wb") as sound:
        # Without its noise, Piper speaks the same every time.
        _piper(voice).synthesize_wav(text, sound, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    return file.getvalue()


@cache
def _piper(voice: str) -> Any:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    path = f"{voice.partition('_')[0]}/{voice.replace('-', '/')}/{voice}.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", name) for name in (path, f"{path}.json")))


def hear(transcriber: Transcriber, recording: bytes, prompt: str) -> dict[str, Any]:
    began = time.perf_counter()
    try:
        heard = transcriber.transcribe(recording, prompt).model_dump()
    except InputError:
        heard = {"text": "", "sure": False}
    return heard | {"seconds": time.perf_counter() - began}


def gist(answer: dict[str, Any]) -> tuple[Any, ...]:
    """The citations tell a yes about the hook from a yes about the scissors."""
    return answer["status"], answer["value"], answer["citations"], {choice["query"] for choice in answer["choices"]}


def kept(file: Path, key: str, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    results = json.loads(file.read_text()) if file.exists() else {}
    if key not in results:
        results[key] = make()
        file.write_text(json.dumps(results, indent=1))
    return results[key]


def main(
    folder: Path,
    voice: Annotated[list[str], typer.Option(help="The voices take turns.")] = PIPER_VOICES,
    answers: Annotated[bool, typer.Option(help="Without, only the transcripts are compared.")] = True,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    questions = QUESTIONS.read_text().splitlines()
    with tempfile.TemporaryDirectory() as scratch, Service(Settings().with_store(Path(scratch))) as service:
        transcriber, timeline = make_transcriber(service.settings), service.timeline(SAMPLE_ID)
        prompt = vocabulary(timeline.procedure.name, timeline.labels)

        def transcript(text: str, speaker: str) -> dict[str, Any]:
            key = f"{transcriber.model.name} {speaker}: {text}"
            return kept(folder / "transcripts.json", key, lambda: hear(transcriber, speak(text, speaker), prompt))

        def answer(text: str) -> dict[str, Any]:
            return kept(folder / "answers.json", text, lambda: service.ask(SAMPLE_ID, text).model_dump(mode="json"))

        heard = {text: transcript(text, voice[index % len(voice)]) for index, text in enumerate(questions)}
        exact = same = 0
        for typed, spoken in heard.items():
            if not spoken["sure"]:  # The page would not ask it.
                print(f"unsure    {typed} | {spoken['text']}")
            elif spoken["text"] == typed:
                exact += 1
            else:
                is_same = answers and gist(answer(typed)) == gist(answer(spoken["text"]))
                same += is_same
                print(f"{'same' if is_same else 'different' if answers else 'not asked':<10}{typed} | {spoken['text']}")
    print(f"Median time to transcribe: {median(spoken['seconds'] for spoken in heard.values()):.1f} s")
    print(f"The very text: {exact} of {len(questions)}")
    if answers:
        print(f"The same answer: {exact + same} of {len(questions)} ({(exact + same) / len(questions):.1%})")


if __name__ == "__main__":
    typer.run(main)
