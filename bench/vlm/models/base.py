"""What every vision-language model offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from PIL.Image import Image

Prompt = Sequence[str | Image]
"""One user message: text and pictures, in order."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    model: str
    """The model that wrote it, which a server may name differently from the one asked for."""
    prompt_tokens: int = 0
    completion_tokens: int = 0


class VisionModel(Protocol):
    """Safe to call from several threads. Failures, an empty reply among them, are `SurgEyeError`s."""

    max_tokens: int

    @property
    def name(self) -> str: ...

    @property
    def training_operations(self) -> frozenset[str]:
        """Those that it is known to have been tuned on."""
        ...

    def reply(self, prompt: Prompt) -> Reply: ...
