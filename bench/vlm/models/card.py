"""What a tuned checkpoint says about itself, so that results can name it and tell which operations it has seen."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from perception.errors import InputError

Mode = Literal["full", "freeze", "lora"]
FILE = "tuning.json"


class Card(BaseModel):
    version: Literal[1] = 1
    base: str
    mode: Mode
    steps: int
    loss: float
    trained_parameters: int
    training_operations: list[str]

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        if not (path := folder / FILE).is_file():
            return None
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise InputError(f"{path} is damaged, or from a newer SurgEye: {error.errors()[0]['msg']}.") from error

    def write(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json(indent=2), encoding="utf-8")
