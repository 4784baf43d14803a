"""One line of the tuning data, in the chat format of transformers and TRL."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from bench.vlm.data import prompts
from bench.vlm.data.conversations import Turn
from perception.datasets import Sample


class Part(BaseModel):
    type: Literal["image", "text"]
    text: str | None = None


class Message(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: list[Part] = Field(min_length=1)


class Record(BaseModel):
    messages: list[Message] = Field(min_length=2)
    images: list[str] = Field(min_length=1)
    """Relative to the file that holds the record."""
    operation: str | None = None
    topics: list[str] = []
    explanations: Literal["model-written"] | None = None

    @model_validator(mode="after")
    def _is_trainable(self) -> Self:
        roles = [message.role for message in self.messages]
        if "assistant" not in roles:
            raise ValueError("no message is the assistant's")
        shown = [[part.type for part in message.content].count("image") for message in self.messages]
        if not sum(shown) == sum(shown[: roles.index("assistant")]) == len(self.images):
            raise ValueError("each image needs one image part, before the first answer")
        return self

    @classmethod
    def of(cls, turns: Sequence[Turn], sample: Sample, image: str) -> Self:
        messages: list[Message] = []
        for turn in turns:
            opening = [] if messages else [Part(type="image")]
            question = turn.question if messages else prompts.context(sample.procedure) + turn.question
            messages += [
                Message(role="user", content=[*opening, Part(type="text", text=question)]),
                Message(role="assistant", content=[Part(type="text", text=turn.answer)]),
            ]
        return cls(
            messages=messages,
            images=[image],
            operation=sample.operation,
            topics=[turn.topic for turn in turns],
            explanations="model-written" if any(turn.explained for turn in turns) else None,
        )
