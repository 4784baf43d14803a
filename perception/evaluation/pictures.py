"""The report's pictures: truth and prediction drawn over a frame, and as ribbons along a recording."""

import base64
import colorsys
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from perception.spans import Spans, clock
from perception.stage import Image

WIDTH = 400
_DISTINCT = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#f0e442",
    "#7f3fff",
    "#7cff4f",
    "#00f0d8",
)
"""Okabe and Ito's colours first, which colour-blind readers can tell apart."""


def colours(labels: Sequence[str]) -> dict[str, str]:
    further = (colorsys.hls_to_rgb(index * 0.618 % 1, 0.72, 0.6) for index in range(len(labels)))
    palette = [*_DISTINCT, *("#" + bytes(round(255 * part) for part in rgb).hex() for rgb in further)]
    return dict(zip(labels, palette, strict=False))


def thumbnail(image: Image) -> Image:
    height = max(1, round(image.shape[0] * WIDTH / image.shape[1]))
    return np.array(PIL.Image.fromarray(image).resize((WIDTH, height)))


def tinted(image: Image, regions: Iterable[tuple[str, NDArray[np.bool_]]]) -> Image:
    """A copy with each (colour, mask) laid over it."""
    painted = image.copy()
    for colour, mask in regions:
        inside = np.array(PIL.Image.fromarray(mask).resize(image.shape[1::-1]))
        painted[inside] = 0.4 * image[inside] + 0.6 * np.array(list(bytes.fromhex(colour[1:])))
    return painted


def data_url(image: Image) -> str:
    buffer = io.BytesIO()
    PIL.Image.fromarray(image).save(buffer, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


@dataclass(frozen=True, slots=True)
class Band:
    """One stretch of a ribbon, in percent of its width."""

    left: float
    width: float
    colour: str
    title: str


def bands(episodes: Mapping[str, Spans], colour_of: Mapping[str, str], start: float, end: float) -> list[Band]:
    scale = 100 / (end - start)
    return [
        Band(
            (since - start) * scale,
            (until - since) * scale,
            colour_of[label],
            f"{label} {clock(since)} to {clock(until)}",
        )
        for label, spans in episodes.items()
        if label in colour_of
        for since, until in spans.within(start, end)
    ]
