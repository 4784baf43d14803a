"""What label files state, before it is settled which operation and moment they mean."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from perception.datasets.sample import Flags, LabelledBox, Mask
from perception.errors import InputError

Size = tuple[float, float]
"""Width and height in pixels."""


@dataclass(slots=True, kw_only=True)
class Statement:
    file: Path
    where: str
    """The line or entry."""
    videos: tuple[str, ...] = ()
    """What the file calls the operation. A later name counts only if there is footage of that name."""
    hint: str = ""
    """What may be the operation's name, if nothing else gives one."""
    rate: float | None = None
    """The rate at which the file says that its frames count."""
    typed: str = ""
    """Its latest time, as a table has it."""

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.file}, {self.where}: {problem}")

    def beside(self, other: "Statement") -> str:
        """Where it is, for a message that has already named the other's file."""
        return self.where if self.file == other.file else f"{self.file}, {self.where}"


@dataclass(slots=True, kw_only=True)
class Still(Statement):
    """Labels on one picture or moment."""

    name: PurePosixPath | None = None
    """The picture's path, as the file gives it."""
    original: str | None = None
    """Its name before a tool changed it."""
    image: Path | None = None
    size: Size | None = None
    time: float | None = None
    frame: int | None = None
    of_video: bool = False
    """`frame` is known to count a video's frames, so that it cannot stand for seconds."""
    extracted: bool = False
    """`frame` is known to count pictures that were taken from a video at some other rate."""
    labels: dict[str, Flags] = field(default_factory=dict)
    boxes: tuple[LabelledBox, ...] | None = None
    mask: Mask | None = None


@dataclass(slots=True, kw_only=True)
class Interval(Statement):
    task: str
    label: str
    start: float
    end: float | None
    """Without one, a phase lasts until the next, and anything else covers its second."""
    in_frames: bool = False
    present: bool | None = None
    """None in a file that is taken to list every episode."""


def stated_path(text: str) -> PurePosixPath:
    path = PurePosixPath(text.strip().replace("\\", "/"))
    if not path.name:
        raise ValueError(f"{text!r} is not a file's name")
    return path
