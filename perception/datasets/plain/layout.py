"""What the plain layouts share: the optional `dataset.toml`, and how files name videos and times."""

import re
import tomllib
from abc import abstractmethod
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from perception.datasets.dataset import Dataset
from perception.datasets.label_files import find, find_footage, natural_order, read_text
from perception.datasets.sample import STEP, Sample
from perception.errors import InputError
from perception.evidence import DETECTION, EVENT, PHASE, TRIPLET
from perception.manifest import describe
from perception.procedure_names import canonical_procedure
from perception.vocabulary import canonical

EXCLUSIVE_TASKS = (PHASE, STEP)
"""Tasks with one label at a time, so that naming one rules out the others."""
KNOWN_TASKS = (*EXCLUSIVE_TASKS, DETECTION, EVENT, TRIPLET)
_GENERIC_NAMES = ("labels", "frames", "intervals", "annotations", "corrections")
_TASK_NAMES = {"tool": DETECTION, "instrument": DETECTION, "key_event": EVENT}


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    procedure: str | None = None
    fps: float = Field(1.0, gt=0, allow_inf_nan=False)
    """The rate at which frame numbers count."""
    source: str | None = None
    """The collection that the videos come from, if another dataset shares them."""


class PlainLayout(Dataset):
    """`root` is a folder, or one label file in it."""

    def __init__(self, root: Path, name: str | None = None) -> None:
        self.file = root if root.is_file() else None
        folder = root.parent if self.file else root
        super().__init__(folder, name or folder.resolve().name)

    @classmethod
    def recognises(cls, root: Path) -> bool:
        return bool(cls(root).label_files())

    @abstractmethod
    def label_files(self) -> list[Path]: ...

    @cached_property
    def options(self) -> Options:
        for path in find(self.root, "dataset.toml"):
            try:
                return Options.model_validate(tomllib.loads(read_text(path)))
            except tomllib.TOMLDecodeError as error:
                raise InputError(f"{path}: {error}.") from error
            except ValidationError as error:
                raise InputError(f"{path}: {describe(error)}.") from error
        return Options()

    @property
    def procedure(self) -> str | None:
        return canonical_procedure(self.options.procedure)

    @property
    def source(self) -> str:
        return self.options.source or self.name

    def footage(self, video: str) -> Path | None:
        return find_footage(video, self.root / "videos", self.root)

    def video_of(self, table: Path) -> str:
        """For a table without a `video` column: its own name, unless that only says what kind of labels it holds."""
        return self.name if task_name(table.stem) in (*KNOWN_TASKS, *_GENERIC_NAMES) else table.stem

    def place(self, image: Path) -> tuple[str, float | None]:
        """The video and time of `VIDEO/FRAME.jpg` or `VIDEO_FRAME.jpg`, given relative to the images' folder."""
        named = re.fullmatch(r"(.*?)[-_ .]*(?:frame|img|image)?[-_ .]*(\d{1,12})", image.stem, re.IGNORECASE)
        folders = [part for part in image.parent.parts if part.lower() not in ("images", "frames", "..", "/")]
        video = folders[-1] if folders else (named and named[1]) or self.name
        return video, int(named[2]) / self.options.fps if named else None


class FrameLayout(PlainLayout):
    """A plain layout whose labels sit on frames, and are read all at once."""

    @abstractmethod
    def _read(self) -> list[Sample]: ...

    @cached_property
    def _by_video(self) -> dict[str, list[Sample]]:
        videos: dict[str, list[Sample]] = {}
        for sample in sorted(self._read(), key=lambda sample: sample.time or 0):
            videos.setdefault(sample.video, []).append(sample)
        return videos

    def videos(self) -> list[str]:
        return sorted(self._by_video, key=natural_order)

    def samples(self, video: str) -> list[Sample]:
        return self._by_video[video]


def task_name(text: str) -> str:
    """A task as people head it: `Phases` is `phase`, and `Tools` is `detection`."""
    name = canonical(text)
    name = name.removesuffix("s") if name.removesuffix("s") in (*KNOWN_TASKS, *_TASK_NAMES) else name
    return _TASK_NAMES.get(name, name)
