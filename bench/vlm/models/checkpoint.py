"""A transformers checkpoint, run in this process."""

import threading
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

from bench.vlm.models.base import Prompt, Reply
from bench.vlm.models.card import Card
from perception.errors import BackendError, InputError


class Checkpoint:
    def __init__(self, source: str, max_tokens: int) -> None:
        folder = Path(source).expanduser()
        if source.startswith(("/", ".", "~")) and not folder.is_dir():
            raise InputError(f"There is no checkpoint folder {source}.")
        self._source, self.max_tokens = str(folder) if folder.is_dir() else source, max_tokens
        self._lock = threading.Lock()
        card = Card.read(folder)
        self.name = f"{folder.resolve().name} ({card.base}, {card.mode} tuning, {card.steps} steps)" if card else source
        self.training_operations = frozenset(card.training_operations if card else ())

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import torch

        from bench.vlm.models.loading import load

        model, processor = load(self._source)
        if hasattr(model.base_model, "get_image_features"):
            _remember_last_images(model.base_model)
        return model.to("cuda" if torch.cuda.is_available() else "cpu").eval(), processor

    def reply(self, prompt: Prompt) -> Reply:
        with self._lock:
            model, processor = self._loaded
            content = [
                {"type": "text", "text": _as_text(part, processor)} if isinstance(part, str) else {"type": "image"}
                for part in prompt
            ]
            text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
            images = [part for part in prompt if not isinstance(part, str)]
            try:
                inputs = processor(text=[text], images=[images], add_special_tokens=False, return_tensors="pt")
                inputs = inputs.to(model.device, dtype=model.dtype)
                [tokens] = model.generate(**inputs, max_new_tokens=self.max_tokens, do_sample=False)
            except (RuntimeError, ValueError) as error:
                raise BackendError(f"{self.name} failed: {error}") from error
            given = inputs["input_ids"].shape[1]
            written = processor.decode(tokens[given:], skip_special_tokens=True).strip()
        if not written:
            raise BackendError(f"{self.name} gave an empty reply.")
        return Reply(written, self.name, given, len(tokens) - given)


def _as_text(text: str, processor: Any) -> str:
    """A question that spells a control token, such as `<image>`, must not act as one."""
    for token in processor.tokenizer.get_added_vocab():
        if token.startswith(("<", "[")):
            text = text.replace(token, f"{token[0]} {token[1:]}")
    return text


def _remember_last_images(model: Any) -> None:
    """Questions about one frame come in a row, and on a CPU its features cost more than the answer."""
    encode = model.get_image_features
    last: dict[str, Any] = {}

    def get_image_features(pixel_values: Any, *args: Any, **kwargs: Any) -> Any:
        if not (last and pixel_values.equal(last["pixels"])):
            last.update(features=encode(pixel_values, *args, **kwargs), pixels=pixel_values)
        return last["features"]

    model.get_image_features = wraps(encode)(get_image_features)
