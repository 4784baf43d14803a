"""Pastes pieces of other frames into a view, so that a rare thing is met often, and in many surroundings."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.datasets import Sample
from perception.stage import Image
from perception.training import views

Rows = NDArray[np.float64]
"""A label's index and its corners, as fractions of the view."""

_TRIES = 8
_MARGIN = 0.25
"""What is cut around a box, as a share of its sides. It fades out, so that no edge gives the box away."""
_WIDEST = 0.55
_LEAST_SIDE = 28  # pixels
_MOST_HIDDEN = 0.15
_LARGEST_MASK = 0.25


class BoxPaster:
    """Every label is pasted about as often, and an operation with few boxes of it gets more than its share."""

    def __init__(
        self,
        donors: Sequence[Sample],
        names: Sequence[str],
        pasted: Collection[str],
        size: tuple[int, int],
    ) -> None:
        self.names, self.size = names, size
        self.pieces = [
            (sample, index)
            for sample in donors
            for index, each in enumerate(sample.boxes or ())
            if each.label in pasted
        ]
        kinds = [((sample.boxes or ())[index].label, sample.operation) for sample, index in self.pieces]
        counts, labels = Counter(kinds), np.array([label for label, _ in kinds])
        self.chances = np.array([counts[kind] ** -0.5 for kind in kinds])
        for name in set(labels):
            self.chances[labels == name] /= self.chances[labels == name].sum() * len(set(labels))

    def __call__(self, pixels: Image, taken: Rows, random: np.random.Generator) -> Rows:
        """Changes `pixels`, clear of the `taken` boxes, and gives the new ones."""
        rows = taken
        for _ in range(random.integers(1, 4) if self.pieces else 0):
            sample, index = self.pieces[random.choice(len(self.pieces), p=self.chances)]
            if (cut := self._cut(sample, index, random)) is None:
                continue
            if (box := self._place(pixels, *cut, rows[:, 1:], random)) is not None:
                rows = np.vstack([rows, [self.names.index((sample.boxes or ())[index].label), *box]])
        return rows[len(taken) :]

    def _cut(self, sample: Sample, index: int, random: np.random.Generator) -> tuple[Image, NDArray] | None:
        """A piece, and its box in fractions of it. None if it is cut off, or holds much of another box."""
        view = views.render(sample.load_image(), self.size, int(random.integers(1 << 62)))
        boxes, visible = views.warp_boxes(np.array([each.box for each in sample.boxes or ()]), view.warp)
        box, scale = boxes[index], np.tile(self.size[::-1], 2)
        margins = np.tile(box[2:] - box[:2], 2) * _MARGIN * (-1, -1, 1, 1)
        left, top, right, bottom = edges = np.rint((box + margins).clip(0, 1) * scale).astype(int)
        others = _shares_within(np.delete(boxes, index, axis=0), edges / scale)
        if visible[index] < 0.8 or min(right - left, bottom - top) < _LEAST_SIDE or (others > 2 * _MOST_HIDDEN).any():
            return None
        within = (box * scale - (left, top, left, top)) / np.tile((right - left, bottom - top), 2)
        return view.pixels[top:bottom, left:right], within

    def _place(
        self, pixels: Image, piece: Image, box: NDArray, taken: NDArray, random: np.random.Generator
    ) -> NDArray | None:
        whole = np.array(self.size[::-1])
        zoom = min(random.uniform(0.8, 1.25), (_WIDEST * whole / piece.shape[1::-1]).min())
        piece = cv2.resize(piece, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
        height, width = piece.shape[:2]
        for _ in range(_TRIES):
            left, top = random.integers(0, whole - (width, height))
            covered = np.array([left, top, left + width, top + height]) / np.tile(whole, 2)
            if not (_shares_within(taken, covered) > _MOST_HIDDEN).any():
                _blend(pixels[top : top + height, left : left + width], piece, np.outer(_fade(height), _fade(width)))
                return np.tile(covered[:2], 2) + box * np.tile(covered[2:] - covered[:2], 2)
        return None


class MaskPaster:
    """A shape keeps its place in the view, since an instrument comes in from the rim."""

    def __init__(
        self,
        donors: Sequence[Sample],
        chances: NDArray[np.float64],
        columns: Sequence[int],
        planes_of: Callable[[Sample, NDArray[np.float64]], NDArray[np.float32]],
    ) -> None:
        self.donors, self.columns, self.planes_of = donors, columns, planes_of
        outlined = chances * [sample.mask is not None for sample in donors]
        self.chances = outlined / outlined.sum()

    def __call__(self, pixels: Image, planes: NDArray[np.float32], random: np.random.Generator) -> None:
        """Changes `pixels`, and their targets in `planes`."""
        height, width = pixels.shape[:2]
        for _ in range(random.integers(1, 3)):
            sample = self.donors[random.choice(len(self.donors), p=self.chances)]
            view = views.render(sample.load_image(), (height, width), int(random.integers(1 << 62)))
            own = self.planes_of(sample, view.warp)
            shape = (own[..., self.columns] == 1).any(axis=2)
            if shape.mean() <= _LARGEST_MASK:
                planes[shape] = own[shape]
                _blend(pixels, view.pixels, cv2.resize(shape.astype(np.float32), (width, height)))


def _shares_within(boxes: NDArray, area: NDArray) -> NDArray:
    common = (np.minimum(boxes[:, 2:], area[2:]) - np.maximum(boxes[:, :2], area[:2])).clip(min=0).prod(axis=1)
    return common / ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + 1e-9)


def _fade(length: int) -> NDArray[np.float64]:
    steps = np.arange(length) + 0.5
    return (np.minimum(steps, steps[::-1]) / (length * _MARGIN / (1 + 2 * _MARGIN))).clip(max=1)


def _blend(under: Image, over: Image, opacity: NDArray) -> None:
    under[:] = under + opacity[..., None] * (over.astype(np.float32) - under) + 0.5
