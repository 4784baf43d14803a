"""A fact is an answer that follows from labels, before it is put into words."""

import tomllib
from collections.abc import Container
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import BaseModel

from bench.questions.question import Scene, Set

_PLACEHOLDERS = ("idle", "other", "other_intervention", "still")


class Kind(BaseModel):
    """A table of kinds.toml."""

    dimension: str
    set: Set = "main"
    task: str
    type: str
    within: tuple[float, float] = (0, 0)
    wordings: list[str]

    @property
    def is_measured(self) -> bool:
        return self.type in ("seconds", "percent")

    def tolerance(self, answer: object) -> float:
        least, fraction = self.within
        return round(max(least, fraction * answer), 2) if isinstance(answer, int | float) else 0


@dataclass(frozen=True, slots=True)
class Fact:
    kind: str
    scene: Scene
    answer: bool | int | float | str | None
    proof: dict[str, Any]
    about: dict[str, str] = field(default_factory=dict)
    """The labels that the question names, by their place in its wordings."""
    false: Container[str] | None = None
    """The labels that are known not to be right as well. None where only one answer can be."""


@cache
def kinds() -> dict[str, Kind]:
    tables = tomllib.loads(files("bench.questions").joinpath("kinds.toml").read_text(encoding="utf-8"))
    return {name: Kind(**table) for name, table in tables.items()}


@cache
def is_askable(label: str) -> bool:
    """False for the classes that datasets use for "none of the others"."""
    return "null_" not in label and label not in _PLACEHOLDERS
