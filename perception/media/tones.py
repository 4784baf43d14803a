"""Maps the stored values of DICOM pictures to eight bits, as a viewer does."""

from collections.abc import Sequence

import numpy as np
import pydicom
from PIL import Image as Pillow
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi


class Tones:
    """One mapping for a whole file, so that brightness does not flicker. `frames` are a few of its pictures."""

    def __init__(self, header: pydicom.Dataset, frames: Sequence[np.ndarray]) -> None:
        self._header, self._colours = header, header.PhotometricInterpretation
        self._grey = self._colours.startswith("MONOCHROME")
        window = _window(header) if self._grey else None
        self._windowed = window is not None
        self._low, self._high = window or self._range([self._values(frame) for frame in frames])

    def __call__(self, pixels: np.ndarray) -> Pillow.Image:
        values = self._values(pixels)
        if values.dtype != np.uint8 or (self._low, self._high) != (0, 255):
            share = (np.nan_to_num(values.astype(np.float32)) - self._low) / (self._high - self._low)
            values = np.rint(255 * share.clip(0, 1)).astype(np.uint8)
        return Pillow.fromarray(255 - values if self._colours == "MONOCHROME1" else values)

    def _values(self, pixels: np.ndarray) -> np.ndarray:
        header = self._header
        if self._colours == "PALETTE COLOR":
            return apply_color_lut(pixels, header)
        if not self._windowed:
            return pixels
        values = apply_modality_lut(pixels, header)
        return apply_voi(values.astype(np.int64), header) if "VOILUTSequence" in header else values

    def _range(self, frames: Sequence[np.ndarray]) -> tuple[float, float]:
        """The stated depth if the pictures use it. Twelve bits that are stored as sixteen would be black in that."""
        palette = self._colours == "PALETTE COLOR"
        bits = 8 * frames[0].itemsize if palette else self._header.get("BitsStored") or self._header.BitsAllocated
        values = np.nan_to_num(np.stack(frames), posinf=0, neginf=0)
        low, high, white = float(values.min()), float(values.max()), 2.0**bits - 1
        if low >= 0 and (bits <= 8 or high > white / (4 if self._grey else 16)):
            return 0, white
        if not self._grey:
            return 0, 2.0 ** max(8, int(high).bit_length()) - 1
        return (low, high) if high > low else (min(0, low), max(white, high))


def _window(header: pydicom.Dataset) -> tuple[float, float] | None:
    """The values that the file wants shown as black and as white."""
    if "VOILUTSequence" in header:
        return 0, 2.0 ** header.VOILUTSequence[0].LUTDescriptor[2] - 1
    centre, width = (float(np.atleast_1d(header.get(name, 0))[0]) for name in ("WindowCenter", "WindowWidth"))
    return (centre - width / 2, centre + width / 2 - (width > 2)) if width > 0 else None
