"""Shows a frame as other equipment would have recorded it, so that the equipment says nothing of the procedure.

Datasets of different procedures come from different hospitals, and their cameras are far easier to tell apart than
their anatomy.
"""

import cv2
import numpy as np

from perception.stage import Image
from perception.training import views

VERSION = 1
"""Raise it when a seed starts to give another picture, so that cached trunk outputs are not reused."""


def render(image: Image, size: tuple[int, int], seed: int | None) -> views.View:
    """As `views.render`, but far bolder."""
    if seed is None:
        return views.render(image, size, None)
    view = views.render(image, (size[0] * 3 // 2, size[1] * 3 // 2), seed)
    random = np.random.default_rng([seed, VERSION])
    view = _reframe(view, random)
    pixels = cv2.resize(view.pixels, size[::-1], interpolation=cv2.INTER_AREA)
    for change, chance in ((_tint, 0.6), (haze, 0.2), (_sharpen, 0.25), (_encircle, 0.35), (_compress, 0.6)):
        if random.random() < chance:
            pixels = change(pixels, random)
    return views.View(pixels, view.warp)


def _reframe(view: views.View, random: np.random.Generator) -> views.View:
    """Half of the time, cut away the rim and the corners, as a camera that fills its frame does."""
    if random.random() < 0.5:
        return view
    rows, columns = view.pixels.shape[:2]
    height, width = (round(side * random.uniform(0.6, 0.85)) for side in (rows, columns))
    top, left = (round(spare * random.uniform(0.3, 0.7)) for spare in (rows - height, columns - width))
    crop = np.array([[columns / width, 0, -left / width], [0, rows / height, -top / height], [0, 0, 1]])
    return views.View(view.pixels[top : top + height, left : left + width], crop @ view.warp)


def _tint(image: Image, random: np.random.Generator) -> Image:
    hue, saturation, value = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2HSV))
    hue = ((hue.astype(int) + random.integers(-6, 7)) % 180).astype(np.uint8)
    saturation = cv2.convertScaleAbs(saturation, alpha=random.uniform(0.75, 1.35))
    return cv2.cvtColor(cv2.merge([hue, saturation, value]), cv2.COLOR_HSV2RGB)


def haze(image: Image, random: np.random.Generator) -> Image:
    cloud = cv2.resize(random.uniform(0.05, 0.5, (3, 3)), image.shape[1::-1], interpolation=cv2.INTER_LINEAR)[..., None]
    return (image * (1 - cloud) + random.uniform(120, 220) * cloud).astype(np.uint8)


def _sharpen(image: Image, random: np.random.Generator) -> Image:
    amount = random.uniform(0.4, 1.5)
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), 1.2), -amount, 0)


def _encircle(image: Image, random: np.random.Generator) -> Image:
    height, width = image.shape[:2]
    rows, columns = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    radius = np.hypot(rows * random.uniform(0.6, 1.0), columns) / random.uniform(1.0, 1.15)
    return (image * np.clip((1 - radius) * 40, 0, 1)[..., None]).astype(np.uint8)


def _compress(image: Image, random: np.random.Generator) -> Image:
    scale = random.uniform(0.5, 1.0)
    small = cv2.resize(image[..., ::-1], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    _, encoded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 95))])
    return cv2.resize(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)), image.shape[1::-1])
