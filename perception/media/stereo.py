"""Recognises footage that holds two eyes' views in each frame. Only the first is shown, to models and people alike."""

from collections import Counter
from collections.abc import Iterable
from enum import Enum

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.stage import Image

GLIMPSE = (320, 240)
"""The width and height of the grey pictures that are judged."""

_EYE, _BLOCK = (160, 120), 20
_ACROSS, _DOWN = 24, 3
"""How far a detail may lie from its place in the other eye: the parallax, and a camera's misalignment."""
_LEAST_DETAIL, _LEAST_BLOCKS = 0.03, 8
_ALIKE, _CLEARLY_BEST = 0.7, 0.08
_STEREO_SHARE, _SINGLE_SHARE = 0.35, 0.1

_Plane = NDArray[np.float32]


class Packing(Enum):
    """How many views lie across a frame, and how many down it."""

    SINGLE = (1, 1)
    SIDE_BY_SIDE = (2, 1)
    TOP_BOTTOM = (1, 2)

    def eye(self, width: int, height: int) -> tuple[int, int]:
        """The size of the first view, as it is stored."""
        return max(1, width // self.value[0]), max(1, height // self.value[1])

    def shown(self, width: int, height: int) -> tuple[int, int]:
        """Its size on screen. Towers often squeeze both views into an ordinary frame, which no camera's shape fits."""
        width, height = self.eye(width, height)
        if self is Packing.SIDE_BY_SIDE and width < 0.95 * height:
            return 2 * width, height
        return (width, 2 * height) if self is Packing.TOP_BOTTOM and width > 2.2 * height else (width, height)


def find_packing(glimpses: Iterable[Image], stated: Packing = Packing.SINGLE) -> Packing:
    """Takes glimpses until the verdict is plain. Few files state it, and converters keep a stale flag: pictures win."""
    votes: Counter[Packing] = Counter()
    for vote in filter(None, map(_judge, glimpses)):
        votes[vote] += 1
        if 2 * votes[vote] - votes.total() >= (2 if vote is Packing.SINGLE else 3):
            break
    return next((packing for packing, count in votes.items() if 2 * count > votes.total()), stated)


def _judge(glimpse: Image) -> Packing | None:
    """None if the picture shows too little to tell."""
    halves = {Packing.SIDE_BY_SIDE: np.hsplit(glimpse, 2), Packing.TOP_BOTTOM: np.vsplit(glimpse, 2)}
    shares = {packing: share for packing, pair in halves.items() if (share := _share_seen_twice(*pair)) is not None}
    if not shares:
        return None
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= _STEREO_SHARE else Packing.SINGLE if shares[best] <= _SINGLE_SHARE else None


def _share_seen_twice(first: Image, second: Image) -> float | None:
    """Of the first half's detailed blocks, the share that the second half has too."""
    detail = _detail(first)
    grid = (_EYE[0] // _BLOCK, _EYE[1] // _BLOCK)
    slopes = np.gradient(detail)
    yy, xx, xy = (
        cv2.resize(slopes[a] * slopes[b], grid, interpolation=cv2.INTER_AREA) for a, b in ((0, 0), (1, 1), (0, 1))
    )
    # The weaker direction of each block: a straight edge or a colour bar would match anywhere along itself.
    weaker = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
    places = np.argwhere((weaker > _LEAST_DETAIL) & (weaker > (xx + yy) / 20)) * _BLOCK
    if len(places) < _LEAST_BLOCKS:
        return None
    other = _detail(second)
    return sum(_is_in(other, detail[y : y + _BLOCK, x : x + _BLOCK], x, y) for y, x in places) / len(places)


def _detail(half: Image) -> _Plane:
    """Without the lighting, which differs between the eyes and is alike all over one view."""
    eye = cv2.resize(half, _EYE, interpolation=cv2.INTER_AREA).astype(np.float32)
    return cv2.GaussianBlur(eye, (5, 5), 1) - cv2.GaussianBlur(eye, (13, 13), 3)


def _is_in(eye: _Plane, block: _Plane, x: int, y: int) -> bool:
    """Whether the block is near this place and nowhere else, which rules out a pattern that merely repeats."""
    left, top = max(0, x - _ACROSS), max(0, y - _DOWN)
    near = eye[top : y + _DOWN + _BLOCK, left : x + _ACROSS + _BLOCK]
    _, best, _, (across, down) = cv2.minMaxLoc(cv2.matchTemplate(near, block, cv2.TM_CCOEFF_NORMED))
    if best < _ALIKE:
        return False
    elsewhere = cv2.matchTemplate(eye, block, cv2.TM_CCOEFF_NORMED)
    cv2.circle(elsewhere, (left + across, top + down), _BLOCK // 2, 0, cv2.FILLED)
    return bool(best - elsewhere.max() > _CLEARLY_BEST)
