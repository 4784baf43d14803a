"""Masks and boxes from the forms that label files keep them in."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from perception.datasets.label_files import open_image, read_text
from perception.datasets.sample import IGNORE, Mask
from perception.datasets.table import Table
from perception.errors import InputError
from perception.evidence import Box

BACKGROUND = "background"


class Palette:
    """What each pixel value of a dataset's mask files means. A colour's value is 0xRRGGBB."""

    def __init__(
        self, names: Mapping[int, str], *, ignore: Iterable[int] = (IGNORE,), strict: bool = True, colour: bool = False
    ) -> None:
        self.classes = tuple(dict.fromkeys([BACKGROUND, *names.values()]))
        if len(self.classes) > IGNORE:
            raise InputError(f"Masks can hold {IGNORE - 1} classes, not {len(self.classes) - 1}.")
        self._indices = dict.fromkeys(ignore, IGNORE) | {
            value: self.classes.index(name) for value, name in names.items()
        }
        self._strict = strict
        self._colour = colour

    def mask(self, path: Path) -> Mask:
        return Mask(self.classes, partial(self.read, path))

    def read(self, path: Path) -> NDArray[np.uint8]:
        values = mask_values(path, self._colour)
        indices = np.full(values.shape, IGNORE, np.uint8)
        for value in np.unique(values).tolist():
            if value in self._indices:
                indices[values == value] = self._indices[value]
            elif self._strict:
                shown = f"colour #{value:06x}" if self._colour else f"value {value}"
                raise InputError(f"{path} holds the {shown}, which is not a listed class.")
        return indices


def mask_values(path: Path, colour: bool = False) -> NDArray[np.integer]:
    with open_image(path) as picture:
        pixels = np.array(picture.convert("RGB") if colour or len(picture.getbands()) > 1 else picture)
    if colour:
        return pixels.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1])
    if pixels.ndim == 2:
        return pixels.astype(np.uint8) if pixels.dtype == bool else pixels
    if (pixels != pixels[..., :1]).any():
        raise InputError(f"{path} is in colour, but its pixels should be class numbers.")
    return pixels[..., 0]


def class_lines(path: Path) -> dict[int, str] | list[str]:
    """A file with a class on each line: its names by value, or in order if it gives no values."""
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip() and not line.startswith("#")]
    if 2 * sum(bool(re.match(r'"?\d+"?[,;:|\s]+\S', line)) for line in lines) < max(len(lines), 1):
        return lines
    names: dict[int, str] = {}
    for row in Table(path, ["value", "name"], header=False, rest=True):
        if (value := row.integer("value")) in names:
            raise row.error(f"value {value} is listed twice.")
        names[value] = row.text("name")
    return names


def fractional_box(x1: float, y1: float, x2: float, y2: float, width: float = 1, height: float = 1) -> Box:
    """Corners in pixels to fractions of the frame. Published boxes overrun the edge at times, so they are clipped."""
    if not (x1 <= x2 and y1 <= y2 and width > 0 and height > 0 and math.isfinite(x1 + y1 + x2 + y2)):
        raise ValueError(f"({x1:g}, {y1:g}) to ({x2:g}, {y2:g}) is not a box in a {width:g} x {height:g} frame")
    left, top, right, bottom = (min(max(v, 0.0), 1.0) for v in (x1 / width, y1 / height, x2 / width, y2 / height))
    return left, top, right, bottom
