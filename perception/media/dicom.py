"""DICOM video and images. Only the fields that describe pixels are read, so a patient's reach no log or answer."""

import io
import struct
from collections.abc import Generator
from functools import partial
from typing import IO

import numpy as np
import pydicom
from PIL import Image as Pillow
from pydicom.errors import InvalidDicomError
from pydicom.pixels import apply_color_lut, pixel_array

from perception.errors import InputError
from perception.media.extents import Extent, Opener, view
from perception.media.part import Part, Sampled, Shot, check_size
from perception.media.stills import to_rgb
from perception.media.video import Video
from perception.stage import Image

HEAD_BYTES = 132
_PALETTE = [
    "{}PaletteColorLookupTableDescriptor",
    "{}PaletteColorLookupTableData",
    "Segmented{}PaletteColorLookupTableData",
]
_TAGS = [
    *"Rows Columns NumberOfFrames SamplesPerPixel PhotometricInterpretation PlanarConfiguration".split(),
    *"BitsAllocated BitsStored HighBit PixelRepresentation PixelAspectRatio".split(),
    *"FrameTime FrameTimeVector CineRate RecommendedDisplayFrameRate".split(),
    *(name.format(colour) for name in _PALETTE for colour in ("Red", "Green", "Blue")),
]
_ITEM = b"\xfe\xff\x00\xe0"
_MALFORMED = (InvalidDicomError, AttributeError, EOFError, KeyError, RuntimeError, TypeError, ValueError, struct.error)


def is_dicom(head: bytes) -> bool:
    return head[128:HEAD_BYTES] == b"DICM"


def open_dicom(opener: Opener) -> Part:
    with opener() as file:
        try:
            header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=_TAGS)
            is_video = header.file_meta.TransferSyntaxUID in pydicom.uid.MPEGTransferSyntaxes
        except (*_MALFORMED, OSError):
            raise InputError("its DICOM header is truncated or damaged") from None
    if is_video:
        return Video(video_in(opener))
    if not header.get("Rows") or not header.get("Columns"):
        raise InputError("it is a DICOM file without pictures")
    return Cine(opener, header)


def video_in(opener: Opener) -> Opener:
    with opener() as file:
        pydicom.dcmread(file, stop_before_pixels=True, specific_tags=["Rows"])
        fragments = items(file, file.tell() + 12)[1:]  # Past the element's own header, and a table of offsets.
    if not fragments:
        raise InputError("its DICOM video is truncated or missing")
    return view(opener, fragments)


def items(file: IO[bytes], position: int) -> list[Extent]:
    """Where encapsulated pixels lie. pydicom would read each fragment, which may be the whole video, into memory."""
    size = file.seek(0, io.SEEK_END)
    extents = []
    file.seek(position)
    while len(item := file.read(8)) == 8 and item[:4] == _ITEM:
        length = int.from_bytes(item[4:], "little")
        extents.append((position + 8, min(length, size - position - 8)))
        position = file.seek(position + 8 + length)
    return extents


class Cine:
    """One picture, or a run of them that are each stored on their own."""

    def __init__(self, opener: Opener, header: pydicom.Dataset) -> None:
        self._opener, self.header = opener, header
        self.width, self.height = int(header.Columns), int(header.Rows)
        check_size(self.width, self.height)
        try:
            count = int(header.get("NumberOfFrames") or 1)
            with opener() as file:
                self._render(file, count - 1)
            self._times = _frame_times(header, count)
        except _MALFORMED:
            syntax = header.file_meta.TransferSyntaxUID.name
            raise InputError(f"its DICOM pictures ({syntax}) are truncated or cannot be decoded") from None
        self.duration = round(float(self._times[-1]), 6)

    def shots(self, start: float, sampled: Sampled | None = None) -> Generator[Shot, None, None]:
        for index in range(int(np.searchsorted(self._times, start, "right")) - 1, len(self._times) - 1):
            yield Shot(float(self._times[index]), self.width, self.height, partial(self._picture, index))

    def _picture(self, index: int) -> Image | None:
        with self._opener() as file:
            try:
                return self._render(file, index)
            except _MALFORMED:
                return None

    def _render(self, file: IO[bytes], index: int) -> Image:
        pixels = pixel_array(file, index=index)  # type: ignore[arg-type]
        bits, colours = self.header.BitsStored, self.header.PhotometricInterpretation
        if colours == "PALETTE COLOR":
            pixels = apply_color_lut(pixels, self.header)
            bits = 8 * pixels.itemsize
        pixels = (pixels.clip(0) >> max(0, bits - 8)).astype(np.uint8)
        return to_rgb(Pillow.fromarray(255 - pixels if colours == "MONOCHROME1" else pixels))


def _frame_times(header: pydicom.Dataset, count: int) -> np.ndarray:
    """When each frame begins, and the last one ends. Without any timing, each is a still that lasts a second."""
    if count == 1:
        return np.array([0.0, 1.0])
    steps = np.atleast_1d(header.get("FrameTimeVector") or []).astype(float)
    if len(steps) == count and (steps[1:] > 0).all():
        return np.cumsum([0, *steps[1:], steps[-1]]) / 1000
    rate = header.get("CineRate") or header.get("RecommendedDisplayFrameRate") or 1
    return np.arange(count + 1) * abs(float(header.get("FrameTime") or 1000 / rate)) / 1000
