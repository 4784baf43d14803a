"""The pictures that a vision-language model gets."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from PIL import Image

from perception.errors import InputError
from perception.media import Recording
from perception.spans import clock

if TYPE_CHECKING:
    from perception.datasets import Sample

MAX_SIDE = 960
"""As for perception, so that neither system sees more than the other."""
_INSTANT = 1e-3


def load_frame(sample: "Sample") -> Image.Image:
    frame = Image.fromarray(sample.load_image())
    frame.thumbnail((MAX_SIDE, MAX_SIDE))
    return frame


def spread(start: float, end: float, count: int) -> list[float]:
    """The middles of `count` equal parts."""
    return [start + (index + 0.5) * (end - start) / count for index in range(count)]


def shown(recording: Recording, moments: Iterable[float]) -> list[str | Image.Image]:
    """The start of a prompt: a still, or a video's frame for each moment after its time, at most one a second."""
    moments = (min(moment, recording.duration - _INSTANT) for moment in moments)
    frames = {
        picture.start: Image.fromarray(picture.image)
        for moment in {int(moment): moment for moment in moments}.values()
        for picture in islice(recording.pictures(start=moment, end=moment + _INSTANT), 1)
        if picture.image is not None
    }
    if not frames:
        raise InputError("The recording has no readable frame to show.")
    if recording.duration <= 1:
        return list(frames.values())
    parts: list[str | Image.Image] = [f"This is from a surgical video of {recording.duration:.0f} seconds.\n"]
    for time, frame in frames.items():
        parts += [f"At {clock(time)} ({time:.0f} s):", frame]
    return parts
