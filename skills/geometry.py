"""Boxes and masks in the picture, whose sides both count as 1."""

from collections.abc import Sequence
from math import ceil, exp, hypot

import cv2
import numpy as np
from numpy.typing import NDArray

from perception import masks
from perception.evidence import Shape

NEAR = 0.05

DECIDING = 0.5
"""Only an error in one direction can overturn a choice, and four in five stay within this share of the margin."""

_GRID = 200
_PLACES = (("top_left", "top", "top_right"), ("left", "centre", "right"), ("bottom_left", "bottom", "bottom_right"))


def centre(shape: Shape) -> tuple[float, float]:
    if shape.mask is None:
        x1, y1, x2, y2 = shape.box
        return (x1 + x2) / 2, (y1 + y2) / 2
    rows, columns = np.nonzero(_raster(shape))
    return (columns.mean() + 0.5) / _GRID, (rows.mean() + 0.5) / _GRID


def centre_margin(shape: Shape) -> float:
    """A mask's margin is one of area, and moves its centroid little."""
    return shape.margin if shape.area is None else 0.0


def straddles(shape: Shape) -> bool:
    """Whether its centre may lie in another cell."""
    (x, y), margin = centre(shape), DECIDING * centre_margin(shape)
    return place((x - margin, y - margin)) != place((x + margin, y + margin))


def area(shapes: Sequence[Shape]) -> tuple[float, float, float]:
    """The masks' share of the picture in percent, and the least and the most that it may be."""
    value, low, high = (100 * sum((s.area or 0) * exp(side * s.margin) for s in shapes) for side in (0, -1, 1))
    return value, low, min(high, max(value, 100))


def place(point: tuple[float, float]) -> str:
    """The cell of a three-by-three grid."""
    column, row = (min(max(int(3 * coordinate), 0), 2) for coordinate in point)
    return _PLACES[row][column]


def are_near(a: Shape, b: Shape) -> bool:
    gaps = (max(a.box[axis] - b.box[axis + 2], b.box[axis] - a.box[axis + 2], 0) for axis in (0, 1))
    boxes_near = hypot(*gaps) <= NEAR
    if not boxes_near or (a.mask is None and b.mask is None):
        return boxes_near
    distance = cv2.distanceTransform((~_raster(a)).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # Distances run between the cells' centres, so cells that touch are 1 apart.
    return bool((distance[_raster(b)] <= NEAR * _GRID + 1).any())


def _raster(shape: Shape) -> NDArray[np.bool_]:
    if shape.mask is not None:
        # Any pixel marks its cell, so that a thin vessel survives.
        return cv2.resize(masks.decode(shape.mask).astype(np.float32), (_GRID, _GRID), interpolation=cv2.INTER_AREA) > 0
    x1, y1, x2, y2 = (max(corner, 0) * _GRID for corner in shape.box)
    grid = np.zeros((_GRID, _GRID), bool)
    grid[int(y1) : ceil(y2), int(x1) : ceil(x2)] = True
    return grid
