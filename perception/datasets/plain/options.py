"""The settings that decide what label files leave open."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from perception.datasets.label_files import find, read_text
from perception.errors import InputError
from perception.manifest import describe


class Options(BaseModel):
    """A folder's `dataset.toml`."""

    model_config = ConfigDict(extra="forbid")

    procedure: str | None = None
    fps: float | None = Field(None, gt=0, allow_inf_nan=False)
    """The rate at which frame numbers count."""
    source: str | None = None
    """The collection that the videos come from, if another dataset shares them."""
    operations: Literal["folder", "name"] | None = None
    """Which part of a picture's path is its operation."""
    skip: tuple[str, ...] = ()
    """Files, sheets, columns and labels to leave out."""
    tasks: dict[str, tuple[str, ...]] = {}
    """The labels of each task, for files that give a label no task."""


@dataclass(frozen=True, slots=True)
class Given:
    """What a caller adds to a folder's settings."""

    fps: float | None = None
    skip: tuple[str, ...] = ()
    footage: Path | None = None
    """The recording of the one video that will be read."""


def read_options(folders: list[Path], given: Given) -> Options:
    path = next((path for folder in folders for path in find(folder, "dataset.toml")), None)
    try:
        options = Options.model_validate(tomllib.loads(read_text(path)) if path else {})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}.") from error
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}.") from error
    if given.fps is not None and not 0 < given.fps <= 10_000:
        raise InputError(f"fps must be above 0 and at most 10000, not {given.fps}.")
    return options.model_copy(update={"fps": given.fps or options.fps, "skip": (*options.skip, *given.skip)})
