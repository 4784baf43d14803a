"""Question and result files: one JSON object a line."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from perception.errors import InputError

Row = TypeVar("Row", bound=BaseModel)


def read_lines(path: Path, model: type[Row]) -> Iterator[tuple[int, Row]]:
    """Each row with its line number, one at a time."""
    with path.open(encoding="utf-8-sig") as file:
        try:
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield number, model.model_validate_json(line)
        except ValidationError as error:
            problem = error.errors()[0]
            field = "".join(f"{part}: " for part in problem["loc"][:1])
            raise InputError(f"{path}, line {number}: {field}{problem['msg']}.") from error
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text.") from error
