"""Finds the endoscope's picture inside a frame's black margins, from that frame alone."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.evidence import Box
from perception.stage import Image

_THUMBNAIL = 192
_BLACK = 20  # Video black sits at 16 when its range was not expanded.
_NOISE = 8
_BRIGHT = 40


@dataclass(frozen=True, slots=True)
class Content:
    """The part of a frame that the endoscope fills."""

    box: Box
    outline: NDArray[np.float32]
    """A convex polygon around the view, as x, y fractions of `box`."""

    def crop(self, image: Image, size: tuple[int, int]) -> Image:
        """The content, stretched to `size` (height, width)."""
        left, top, right, bottom = self.pixels(*image.shape[:2])
        return cv2.resize(image[top:bottom, left:right], size[::-1], interpolation=cv2.INTER_AREA)

    def pixels(self, height: int, width: int) -> tuple[int, int, int, int]:
        """`box` in a frame of this size, at least one pixel each way."""
        x1, y1, x2, y2 = self.box
        left, top = min(round(x1 * width), width - 1), min(round(y1 * height), height - 1)
        return left, top, max(round(x2 * width), left + 1), max(round(y2 * height), top + 1)

    def view(self, height: int, width: int) -> NDArray[np.bool_]:
        """Which pixels of a crop of this size show the scene, and not the corners around a round view."""
        canvas = np.zeros((height, width), np.uint8)
        cv2.fillConvexPoly(canvas, np.rint(self.outline * (width, height)).astype(np.int32), 1)
        return canvas.view(bool)

    def to_frame(self, box: Box) -> Box:
        """A box in fractions of the crop, in fractions of the frame."""
        left, top, right, bottom = self.box
        x1, y1, x2, y2 = (min(max(value, 0.0), 1.0) for value in box)
        width, height = right - left, bottom - top
        return left + x1 * width, top + y1 * height, left + x2 * width, top + y2 * height


def find_content(image: Image) -> Content:
    """Locate the view. Darkness is not a margin: an edge that fades out never cuts into the view."""
    step = max(1, max(image.shape[:2]) // (2 * _THUMBNAIL))  # Averaging every pixel would cost most of the time.
    image = image[::step, ::step]
    scale = min(1.0, _THUMBNAIL / max(image.shape[:2]))
    width, height = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    light = np.maximum.reduce(cv2.split(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)))
    lit = (light > min(np.percentile(light, 2), _BLACK) + _NOISE).astype(np.uint8)
    lit = _without_captions(lit)
    if not lit.any():
        return Content((0.0, 0.0, 1.0, 1.0), np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32))

    top, bottom = _extent(light.T, lit.T, usual=height)
    left, right = _extent(light, lit, usual=min((bottom - top) * 4 // 3, width))
    seen = (cv2.findNonZero(lit).reshape(-1, 2) + 0.5 - (left, top)) / (right - left, bottom - top)
    angles = np.linspace(0, 2 * np.pi, 48)
    ellipse = 0.5 + 0.5 * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    outline = cv2.convexHull(np.concatenate([seen, ellipse]).astype(np.float32)).reshape(-1, 2)
    return Content((left / width, top / height, right / width, bottom / height), outline)


def _without_captions(lit: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Drop the text and icons that recorders draw in the margins."""
    solid = cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    count, parts, stats, _ = cv2.connectedComponentsWithStats(solid)
    if count == 1:
        return solid
    areas = stats[:, cv2.CC_STAT_AREA]
    large = areas >= 0.15 * areas[1:].max()
    large[0] = False
    return large[parts].astype(np.uint8)


def _extent(light: NDArray[np.uint8], lit: NDArray[np.uint8], usual: int) -> tuple[int, int]:
    """The first and past-the-last column of the view, at least `usual` apart if neither edge can be seen."""
    size = lit.shape[1]
    columns = np.flatnonzero(lit.any(axis=0))
    first, last = int(columns[0]), int(columns[-1]) + 1
    edges = light[:, first : first + 4], light[:, max(last - 4, 0) : last]
    sharp_start, sharp_end = ((edge.max(axis=1) > _BRIGHT).mean() > 0.15 for edge in edges)
    # Views are usually centred, so a side that fades out mirrors the other.
    start = first if sharp_start else min(first, size - last)
    end = last if sharp_end else max(last, size - first)
    least = usual * 3 // 4 if sharp_start or sharp_end else usual
    if end - start < least and not (sharp_start and sharp_end):
        start = min(max((start + end - least) // 2, 0), size - least)
        end = start + least
    return start, end
