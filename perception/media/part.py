"""What every kind of file gives a recording, and the limits that they share."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Protocol

from perception.errors import InputError, TooLargeError
from perception.media.stereo import Packing
from perception.stage import Image

MAX_SECONDS = 24 * 3600
MAX_SIDE = 8192
WORKING_SIDE = 960
"""Pictures are scaled down to this at once. No backbone looks closer, so 8K costs no more than HD from there on."""

Sampled = Callable[[float, float], bool]
"""Whether a frame that is displayed from one time until another will be looked at."""


class NotFootageError(InputError):
    """The file is of another kind altogether, as against footage that is damaged."""


@dataclass(frozen=True, slots=True)
class Shot:
    """A frame that is displayed from `time` until the next one. Few are sampled, so pixels are made on demand."""

    time: float
    width: int
    height: int
    render: Callable[[], Image | None] | None
    """None where damage starts, and perhaps for a frame that is not sampled."""


class Part(Protocol):
    """One file of a recording. Its times count from its own first frame."""

    duration: float
    width: int
    height: int
    packing: Packing
    is_still: bool

    def shots(self, start: float, sampled: Sampled | None = None) -> Generator[Shot, None, None]:
        """Frames in display order, beginning no later than the one shown at `start`."""


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise TooLargeError(f"its picture is {width} x {height}, and the limit is {MAX_SIDE} pixels a side")


def working_size(width: int, height: int) -> tuple[int, int]:
    scale = min(1.0, WORKING_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))
