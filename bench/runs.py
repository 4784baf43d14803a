"""A run's folder: its settings, one line for each answer, and the traces."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, JsonValue, ValidationError

from bench.systems.base import Result
from perception.errors import InputError


class RunSettings(BaseModel):
    version: Literal[1] = 1
    system: str
    setup: dict[str, JsonValue]
    """What the system says of itself: its model, its pack and its options."""
    reads_labels: bool
    suite: str
    questions: str
    """The SHA-256 of the question file."""
    split: str | None
    seed: int | None
    limit: int | None
    sets: list[str]
    concurrency: int
    contaminated: list[str]
    """Operations that were asked about although the system was trained on them."""

    def identity(self) -> dict[str, JsonValue]:
        """What must stay the same for answers to be comparable."""
        return {"system": self.system, "question file": self.questions, **self.setup}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._settings, self._results = path / "run.json", path / "results.jsonl"

    @property
    def exists(self) -> bool:
        return self._settings.is_file()

    def settings(self) -> RunSettings:
        try:
            return RunSettings.model_validate_json(self._settings.read_bytes())
        except ValidationError as error:
            raise InputError(f"{self._settings} is not a run's settings: {error.errors()[0]['msg']}.") from error

    def begin(self, settings: RunSettings) -> None:
        """Start, or carry on. Failures are dropped, so that they are asked again."""
        if self.exists:
            before, now = self.settings().identity(), settings.identity()
            if changed := [name for name in before | now if before.get(name) != now.get(name)]:
                raise InputError(f"{self.path} holds a run with another {', '.join(changed)}. Give another --out.")
        (self.path / "traces").mkdir(exist_ok=True)
        self._results.touch()
        draft = self.path / "draft"
        draft.write_text(settings.model_dump_json(indent=2), encoding="utf-8")
        draft.replace(self._settings)
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(r.model_dump_json() + "\n" for r in self.results() if r.response.status != "failed")
        draft.replace(self._results)

    def add(self, line: int, result: Result) -> None:
        result.trace = f"traces/{line}.json"
        trace = {"question": result.question.question, "answer": result.response.text, "steps": result.response.trace}
        (self.path / result.trace).write_text(json.dumps(trace, indent=1, default=str), encoding="utf-8")
        with self._results.open("a", encoding="utf-8") as file:
            file.write(result.model_dump_json() + "\n")

    def results(self) -> Iterator[Result]:
        """Without a line that is still being written, or that a kill cut short."""
        with self._results.open("rb") as file:
            for line in file:
                with suppress(ValidationError):
                    yield Result.model_validate_json(line)
