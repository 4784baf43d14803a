"""Made-up pictures of what a recorder shows when it is not showing surgery."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from perception.stage import Image

_HEIGHT, _WIDTH = 270, 432
_BARS = [(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0)]


def pattern(random: Generator) -> Image:
    image = [_bars, _screen, _screen, _caption, _noise, _gradient, _shapes][random.integers(7)](random)
    return np.ascontiguousarray(image, np.uint8)


def _colour(random: Generator, grey: bool = False) -> list[int]:
    return [int(random.choice([0, 30, 60, 200, 240, 255]))] * 3 if grey else random.integers(0, 256, 3).tolist()


def _filled(colour: list[int]) -> Image:
    return np.full((_HEIGHT, _WIDTH, 3), colour, np.uint8)


def _write(image: Image, random: Generator, at: tuple[int, int], scale: float, colour: list[int]) -> None:
    text = "".join(random.choice(list(string.ascii_letters + string.digits + " " * 14), random.integers(5, 60)))
    cv2.putText(image, text, at, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1 + int(scale), cv2.LINE_AA)


def _bars(random: Generator) -> Image:
    bars = np.array([_BARS[: random.integers(6, 9)]], np.uint8) * np.uint8(random.choice([191, 255]))
    image = cv2.resize(bars, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_NEAREST)
    top = random.integers(_HEIGHT // 2, _HEIGHT)
    image[top:] = random.choice([_gradient(random), _shapes(random), image[:, ::-1]])[top:]
    return image


def _screen(random: Generator) -> Image:
    image = _filled(_colour(random, grey=random.random() < 0.7))
    for _ in range(random.integers(1, 5)):
        left, top = int(random.integers(_WIDTH // 2)), int(random.integers(_HEIGHT // 2))
        window, paper = image[top : top + random.integers(60, _HEIGHT), left:], _colour(random, grey=True)
        window[:], window[:12] = paper, _colour(random)
        for line in range(24, len(window), int(random.integers(10, 24))):
            _write(image, random, (left + 6, top + line), 0.35, [255 - value for value in paper])
    return image


def _caption(random: Generator) -> Image:
    image = _filled(_colour(random, grey=random.random() < 0.5))
    for line in range(random.integers(1, 4)):
        _write(image, random, (int(random.integers(150)), 100 + 45 * line), random.uniform(0.5, 1.5), _colour(random))
    return image


def _noise(random: Generator) -> Image:
    cell = random.choice([1, 2, 8, 30])
    cells = random.integers(0, 256, (_HEIGHT // cell, _WIDTH // cell, random.choice([1, 3])), np.uint8)
    return cv2.resize(cells * np.ones(3, np.uint8), (_WIDTH, _HEIGHT), interpolation=cv2.INTER_NEAREST)


def _gradient(random: Generator) -> Image:
    corners = random.integers(0, 256, (random.integers(1, 3), random.integers(2, 6), 3), np.uint8)
    return cv2.resize(corners, (_WIDTH, _HEIGHT))


def _shapes(random: Generator) -> Image:
    image = _gradient(random) if random.random() < 0.5 else _filled(_colour(random, grey=True))
    for _ in range(random.integers(3, 25)):
        start, end = (random.integers(0, (_WIDTH, _HEIGHT)).tolist() for _ in range(2))
        if random.random() < 0.4:
            cv2.circle(image, start, int(random.integers(5, 120)), _colour(random), int(random.choice([-1, 2])))
        else:
            cv2.rectangle(image, start, end, _colour(random), int(random.choice([-1, 2])))
    return image
