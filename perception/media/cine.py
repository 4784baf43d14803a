"""DICOM pictures as a part of a recording: one, or a run of them that are each stored on their own."""

import io
from collections.abc import Generator
from functools import partial

import av
import libjpeg
import numpy as np
import openjpeg
import pydicom
from PIL import Image as Pillow
from PIL.JpegImagePlugin import JpegImageFile
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import as_pixel_options, get_decoder

from perception.errors import InputError
from perception.media.dicom import MALFORMED, UNDEFINED, Dicom
from perception.media.part import Sampled, Shot, check_size
from perception.media.stereo import find_packing
from perception.media.stills import glimpse, to_rgb
from perception.media.tones import Tones
from perception.stage import Image

_UNDECODABLE = (*MALFORMED, SyntaxError, av.FFmpegError)


class Cine:
    def __init__(self, dicom: Dicom) -> None:
        self._dicom, header = dicom, dicom.header
        try:
            self._decoder = get_decoder(dicom.syntax)
        except NotImplementedError:
            raise InputError(f"its DICOM transfer syntax ({dicom.syntax.name}) is not supported") from None
        if dicom.length == UNDEFINED and not dicom.syntax.is_compressed:
            raise InputError("its DICOM pictures are compressed, and it does not say how")
        try:
            self._size, self._count = (int(header.Columns), int(header.Rows)), int(header.get("NumberOfFrames") or 1)
            check_size(*self._size)
            last = self._pixels(self._count - 1)
            others = (self._intact(index) for index in sorted({0, self._count // 2} - {self._count - 1}))
            frames = [last, *(pixels for pixels in others if pixels is not None)]
            self._tones = Tones(header, frames)
            self.packing = find_packing(glimpse(self._tones(pixels)) for pixels in frames)
            self._times = _frame_times(header, self._count)
        except InputError:
            raise
        except _UNDECODABLE:
            raise InputError(f"its DICOM pictures ({dicom.syntax.name}) are truncated or damaged") from None
        self.width, self.height = self.packing.shown(*self._size)
        self.duration, self.is_still = round(float(self._times[-1]), 6), self._count == 1

    def shots(self, start: float, sampled: Sampled | None = None) -> Generator[Shot, None, None]:
        for index in range(int(np.searchsorted(self._times, start, "right")) - 1, self._count):
            yield Shot(float(self._times[index]), self.width, self.height, partial(self._picture, index))

    def _picture(self, index: int) -> Image | None:
        pixels = self._intact(index)
        return None if pixels is None else to_rgb(self._tones(pixels), self.packing)

    def _intact(self, index: int) -> np.ndarray | None:
        try:
            return self._pixels(index)
        except _UNDECODABLE:
            return None

    def _pixels(self, index: int) -> np.ndarray:
        """A frame's stored values, with any colours as red, green and blue."""
        dicom, header = self._dicom, self._dicom.header
        with dicom.opener() as file:
            file.seek(dicom.start)
            if dicom.syntax.is_compressed and dicom.syntax != uid.RLELossless:
                frame = get_frame(file, index, number_of_frames=self._count)
                if dicom.syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit) and header.BitsStored <= 8:
                    return _ordinary_jpeg(frame, header)
                if dicom.syntax == uid.JPEGExtended12Bit and header.SamplesPerPixel == 1:
                    return _deep_grey_jpeg(frame, header)
                stated = (openjpeg if dicom.syntax in uid.JPEG2000TransferSyntaxes else libjpeg).get_parameters(frame)
                _check_same_size((stated["columns"], stated["rows"]), header)
                file.seek(dicom.start)
            options = as_pixel_options(header, pixel_keyword=dicom.keyword, pixel_vr=dicom.vr)
            pixels, found = self._decoder.as_array(file, index=index, raw=True, **options)  # type: ignore[arg-type]
        # pydicom also takes a JFIF segment for a sign of YCbCr, which in a lossless picture it is not.
        if all("YBR" in str(name) for name in (header.PhotometricInterpretation, found["photometric_interpretation"])):
            shift = max(0, header.BitsStored - 8)
            image = Pillow.frombytes("YCbCr", self._size, (pixels >> shift).astype(np.uint8).tobytes())
            return np.asarray(image.convert("RGB"), pixels.dtype) << shift
        return pixels


def _ordinary_jpeg(frame: bytes, header: pydicom.Dataset) -> np.ndarray:
    """Writers tag a JPEG as RGB whatever it holds, so the tag counts only where the JPEG gives no sign of its own."""
    image = JpegImageFile(io.BytesIO(frame))
    _check_same_size(image.size, header)
    marked = "jfif" in image.info or "adobe_transform" in image.info or bytes(each[0] for each in image.layer) == b"RGB"
    treated_alike = len({each[1:] for each in image.layer}) == 1  # YCbCr has its colours stored more coarsely.
    if header.PhotometricInterpretation == "RGB" and treated_alike and not marked:
        image.draft("YCbCr", image.size)  # Converts nothing.
    return np.asarray(image)


def _deep_grey_jpeg(frame: bytes, header: pydicom.Dataset) -> np.ndarray:
    """Old scanners write a field of these wrongly, which FFmpeg forgives and pydicom's plugin does not."""
    codec = av.CodecContext.create("mjpeg", "r")
    codec.options = {"max_pixels": str((header.Columns + 64) * (header.Rows + 64))}
    (picture,) = codec.decode(av.Packet(frame))
    _check_same_size((picture.width, picture.height), header)
    return np.asarray(picture.to_ndarray(format="gray16le"), np.uint16) >> 4


def _check_same_size(size: tuple[int, int], header: pydicom.Dataset) -> None:
    """A decoder goes by the size that the picture states, which no limit has seen."""
    if size != (header.Columns, header.Rows):
        raise ValueError("The picture is not the size that the header says.")


def _frame_times(header: pydicom.Dataset, count: int) -> np.ndarray:
    """When each frame begins, and the last one ends. Without any timing, each is a still that lasts a second."""
    if count == 1:
        return np.array([0.0, 1.0])
    steps = np.atleast_1d(header.get("FrameTimeVector") or []).astype(float)
    if len(steps) == count and (steps[1:] > 0).all():
        return np.cumsum([0, *steps[1:], steps[-1]]) / 1000
    rate = header.get("CineRate") or header.get("RecommendedDisplayFrameRate") or 1
    return np.arange(count + 1) * abs(float(header.get("FrameTime") or 1000 / rate)) / 1000
