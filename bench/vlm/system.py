"""The `vlm` contestant: a vision-language model that gets pictures and the question, and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PIL.Image import Image
from pydantic import JsonValue

from bench.questions.question import Posed
from bench.systems.base import Response
from bench.vlm import reading
from bench.vlm.arena import tasks
from bench.vlm.data import prompts
from bench.vlm.frames import shown, spread
from bench.vlm.models import VisionModel
from perception.errors import InputError
from perception.media import Recording

_DECLINE = "unavailable"


@dataclass(frozen=True, slots=True)
class _Form:
    """How to ask for a kind of answer, and how to find it in the reply."""

    request: str
    wanted: str
    read: Callable[[str], JsonValue]


class VlmSystem:
    reads_labels = False

    def __init__(self, model: VisionModel, data: Path, frames: int) -> None:
        self._model, self._data, self._frames = model, data, frames
        self.training_operations = model.training_operations

    def describe(self) -> dict[str, JsonValue]:
        return {"model": self._model.name, "frames": self._frames, "max_tokens": self._model.max_tokens}

    def ask(self, posed: Posed) -> Response:
        if not posed.media:
            raise InputError("The question has no footage to show.")
        recording = Recording.open([self._data / posed.media])
        if posed.at is not None and not posed.window:
            opening = shown(recording, [posed.at])
        else:
            start, end = posed.window or (0, recording.duration)
            opening = shown(recording, spread(start, end, self._frames))
        if posed.suite == tasks.SUITE:  # Its questions are about one picture, even where that comes from a video.
            frame = next(part for part in opening if isinstance(part, Image))
            opening, form = [frame], _arena_form(posed, frame.size)
        else:
            form = _form(posed)
        way_out = f'\nIf the footage cannot tell, answer "{_DECLINE}".' * posed.may_decline
        prompt = [*opening, prompts.context(posed.procedure) + posed.question + form.request + way_out]

        reply = self._model.reply(prompt)
        sent = "".join(part if isinstance(part, str) else "[frame]" for part in prompt)
        response = Response(
            text=reply.text,
            model=reply.model,
            prompt_tokens=reply.prompt_tokens,
            output_tokens=reply.completion_tokens,
            trace=[{"type": "model", "model": reply.model, "prompt": sent, "output": reply.text}],
        )
        if posed.may_decline and reading.first_term(reply.text, [_DECLINE]):
            return response.model_copy(update={"status": "unavailable"})
        if (value := form.read(reply.text)) is None:
            cause = f"The reply holds no {form.wanted}: {reply.text[:200]!r}"
            return response.model_copy(update={"status": "failed", "text": cause})
        return response.model_copy(update={"value": value})


def _choice(options: list[str]) -> _Form:
    spoken = {option.replace("_", " ").replace(",", ", "): option for option in options}
    return _Form(
        prompts.choose(list(spoken)), "option", lambda text: spoken.get(reading.option(text, list(spoken)) or "")
    )


def _form(posed: Posed) -> _Form:
    if posed.options:
        return _choice(posed.options)
    if posed.type == "boolean":
        meanings = {"yes": True, "no": False}
        return _Form(
            " Answer yes or no.", "yes or no", lambda text: meanings.get(reading.first_term(text, meanings) or "")
        )
    if posed.type == "seconds":
        return _Form(" Answer with a number of seconds.", "time", reading.seconds)
    if posed.type in ("count", "percent"):
        return _Form(
            f" Answer with one {'number' if posed.type == 'count' else 'percentage'}.", "number", reading.number
        )
    return _Form(" Answer with its name alone.", "name", str)


def _arena_form(posed: Posed, size: tuple[int, int]) -> _Form:
    if posed.type == tasks.LOCALISATION:
        request = f"{prompts.form('instrument_box', size)} {prompts.BRIEFLY}"
        return _Form(request, "box", lambda text: list(box) if (box := reading.box(text, size)) else None)
    if posed.type == tasks.TRIPLET:
        request = "\n".join([f"{prompts.form('triplets', size)} {prompts.BRIEFLY}", *(posed.options or ())])
        return _Form(request, "triplet", str)
    if posed.options:
        return _choice(posed.options)
    if posed.type == tasks.CVS:
        return _Form(" Answer yes or no.", "yes or no", lambda text: reading.first_term(text, ("yes", "no")))
    return _Form(f" {prompts.BRIEFLY}", "keyword", str)  # Only the grader knows the keywords.
