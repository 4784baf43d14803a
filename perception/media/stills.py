"""A still image as a part of a recording: one picture that lasts a second."""

from collections.abc import Generator
from typing import IO

import numpy as np
import pillow_heif
from PIL import Image as Pillow
from PIL import ImageOps

from perception.errors import InputError, TooLargeError
from perception.media.extents import Opener
from perception.media.part import MAX_SIDE, Part, Sampled, Shot, check_size, working_size
from perception.media.stereo import GLIMPSE, Packing, find_packing
from perception.media.video import Video
from perception.stage import Image

_FORMATS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "HEIF", "GIF", "JPEG2000", "PPM"]
_DAMAGE = (OSError, SyntaxError, ValueError, IndexError, EOFError, RuntimeError)
_open = Pillow.open  # Importing ultralytics replaces it with one that installs packages.
pillow_heif.register_heif_opener()


class Still:
    duration, is_still = 1.0, True

    def __init__(self, opener: Opener) -> None:
        self._opener = opener
        image = self._load()
        self.packing = find_packing([glimpse(image)])
        self.width, self.height = self.packing.shown(*image.size)

    def shots(self, start: float, sampled: Sampled | None = None) -> Generator[Shot, None, None]:
        yield Shot(0.0, self.width, self.height, lambda: to_rgb(self._load(), self.packing))

    def _load(self) -> Pillow.Image:
        with self._opener() as file:
            try:
                return ImageOps.exif_transpose(_open(file, formats=_FORMATS))
            except _DAMAGE:
                raise InputError("the image is truncated or damaged") from None


def open_still(opener: Opener) -> Part | None:
    """None if the file is no image. An animation is a video."""
    with opener() as file:
        try:
            image = _open(file, formats=_FORMATS)
            animated = getattr(image, "is_animated", False)
        except Pillow.DecompressionBombError:
            raise TooLargeError(f"the picture is larger than the limit of {MAX_SIDE} pixels a side") from None
        except Pillow.UnidentifiedImageError:
            return None
        except _DAMAGE:
            raise InputError("the image is truncated or damaged") from None
        check_size(*image.size)
        if image.format == "JPEG" and _is_motion_jpeg(file):
            return Video(opener, "mjpeg")
    if animated and image.format in ("WEBP", "TIFF"):
        raise InputError(f"a {image.format} file of several pictures is not supported, so export it as a video")
    return Video(opener) if animated and image.format not in ("MPO", "HEIF") else Still(opener)


def to_rgb(image: Pillow.Image, packing: Packing) -> Image:
    """One eye's view at the working size."""
    eye = _opaque(image).crop((0, 0, *packing.eye(*image.size)))
    return np.array(eye.resize(working_size(*packing.shown(*image.size)), Pillow.Resampling.BICUBIC))


def glimpse(image: Pillow.Image) -> Image:
    return np.array(_opaque(image).convert("L").resize(GLIMPSE, Pillow.Resampling.BOX))


def _opaque(image: Pillow.Image) -> Pillow.Image:
    """Eight-bit RGB, with anything transparent as black as an endoscope's margin."""
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        image = Pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Pillow.alpha_composite(Pillow.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image.convert("RGB")


def _is_motion_jpeg(file: IO[bytes]) -> bool:
    """Frame grabbers write JPEG after JPEG. A photo may carry a preview and a gain map that way, but no more."""
    file.seek(0)
    return file.read(2**24).count(b"\xff\xd9\xff\xd8") > 3
