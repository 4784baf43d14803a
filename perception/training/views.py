"""Turns a frame into what the network sees: cropped as at inference, then perhaps augmented."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.content import find_content
from perception.stage import Image

VERSION = 1
"""Raise it when a seed starts to give another picture, so that cached trunk outputs are not reused."""


@dataclass(frozen=True, slots=True)
class View:
    pixels: Image
    warp: NDArray[np.float64]
    """The 3 x 3 affine map from fractions of the frame to fractions of `pixels`."""


def render(image: Image, size: tuple[int, int], seed: int | None) -> View:
    """The view that `seed` stands for. None gives exactly what inference sees."""
    content = find_content(image)
    left, top, right, bottom = content.box
    crop = np.linalg.inv(np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]]))
    if seed is None:
        return View(content.crop(image, size), crop)
    random = np.random.default_rng(seed)
    move = _random_move(random)
    larger = content.crop(image, (size[0] * 5 // 4, size[1] * 5 // 4))  # So that zooming in does not blur.
    pixels = _warp(_recolour(larger, random), move, size, cv2.INTER_LINEAR, 0)
    if random.random() < 0.2:
        pixels = cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.5, 1.3))
    return View(pixels, move @ crop)


def warp_mask(
    mask: NDArray[np.uint8], warp: NDArray[np.float64], size: tuple[int, int], fill: int
) -> NDArray[np.uint8]:
    return _warp(mask, warp, size, cv2.INTER_NEAREST, fill)


def warp_boxes(boxes: NDArray[np.float64], warp: NDArray[np.float64]) -> tuple[NDArray, NDArray]:
    """Boxes (n, 4) in the view, and the share of each that is still inside it."""
    linear = warp[:2, :2]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ linear.T + warp[:2, 2]
    # Turning the corners would inflate the box; turning its inscribed ellipse does not.
    halves = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2 @ (linear**2).T)
    inside = np.concatenate([centres - halves, centres + halves], axis=1).clip(0, 1)
    return inside, (inside[:, 2:] - inside[:, :2]).prod(axis=1) / (4 * halves.prod(axis=1) + 1e-9)


def _random_move(random: np.random.Generator) -> NDArray[np.float64]:
    """Zoom, stretch, turn, mirror and shift, mildly enough that an instrument near the edge stays in view."""
    zoom, stretch = np.exp(random.uniform(-0.2, 0.22)), np.exp(random.uniform(-0.1, 0.1))
    angle = np.radians(random.uniform(-18, 18))
    mirror = -1 if random.random() < 0.35 else 1
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    move = np.eye(3)
    move[:2, :2] = turn @ np.diag([mirror * zoom * stretch, zoom / stretch])
    move[:2, 2] = 0.5 - move[:2, :2] @ (0.5, 0.5) + random.uniform(-0.05, 0.05, 2)
    return move


def _recolour(image: Image, random: np.random.Generator) -> Image:
    """Another camera, light source and white balance."""
    gamma = np.exp(random.uniform(-0.3, 0.3) + random.uniform(-0.08, 0.08, 3))
    gain = np.exp(random.uniform(-0.3, 0.25) + random.uniform(-0.1, 0.1, 3))
    curves = 255 * gain * np.linspace(0, 1, 256)[:, None] ** gamma
    saturation = random.uniform(0.6, 1.35)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    return cv2.transform(cv2.LUT(image, curves.clip(0, 255).astype(np.uint8)[None]), mix)


def _warp(image: NDArray, warp: NDArray[np.float64], size: tuple[int, int], interpolation: int, fill: int) -> NDArray:
    def to_pixels(height: int, width: int) -> NDArray[np.float64]:
        return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])

    matrix = to_pixels(*size) @ warp @ np.linalg.inv(to_pixels(*image.shape[:2]))
    return cv2.warpAffine(image, matrix[:2], size[::-1], flags=interpolation, borderValue=fill)
