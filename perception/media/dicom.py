"""Finds the pixels of a DICOM file. Only the fields that describe them are read, so a patient's reach nothing."""

import io
import re
import struct
import zlib
from dataclasses import dataclass
from typing import IO, Literal

import pydicom
from pydicom import uid
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import read_dataset, read_preamble

from perception.errors import InputError, TooLargeError
from perception.media.extents import Extent, Opener, view
from perception.media.part import NotFootageError

HEAD_BYTES = 132
MAX_INFLATED = 512 * 10**6
UNDEFINED = 0xFFFFFFFF
MALFORMED = (
    *(InvalidDicomError, BytesLengthException, struct.error, zlib.error, OSError),
    *(ArithmeticError, AttributeError, EOFError, LookupError, RuntimeError, TypeError, ValueError),
)

_PALETTE = [
    "{}PaletteColorLookupTableDescriptor",
    "{}PaletteColorLookupTableData",
    "Segmented{}PaletteColorLookupTableData",
]
_TABLES = ["ModalityLUTSequence", "VOILUTSequence"]
_TAGS = [
    *"Rows Columns NumberOfFrames SamplesPerPixel PhotometricInterpretation PlanarConfiguration".split(),
    *"BitsAllocated BitsStored HighBit PixelRepresentation PixelAspectRatio".split(),
    *"RescaleSlope RescaleIntercept WindowCenter WindowWidth".split(),
    *"FrameTime FrameTimeVector CineRate RecommendedDisplayFrameRate".split(),
    *(name.format(colour) for name in _PALETTE for colour in ("Red", "Green", "Blue")),
    *_TABLES,
]
_KEYWORDS = {0x10: "PixelData", 0x08: "FloatPixelData", 0x09: "DoubleFloatPixelData"}
_ITEM = b"\xfe\xff\x00\xe0"
_FIRST_FIELD = re.compile(
    rb"([\x02\x08]\x00[\x00-\x20]\x00|\x00\x08\x00[\x00-\x20])(UL|OB|UI|CS|DA|.\0\0\0)", re.DOTALL
)
"""Archives also store files without the preamble, which begin with one of the earliest fields."""


@dataclass(frozen=True)
class Dicom:
    """The pixels lie at `start` in `opener`'s file. They are a run of items if their `length` is undefined."""

    opener: Opener
    header: pydicom.Dataset
    syntax: uid.UID
    keyword: str
    vr: str
    start: int
    length: int

    @property
    def is_video(self) -> bool:
        return self.syntax in uid.MPEGTransferSyntaxes

    def video(self) -> Opener:
        if not (fragments := self.items()[1:]):  # The first is a table of offsets.
            raise InputError("its DICOM video is truncated or missing")
        return view(self.opener, fragments)

    def items(self) -> list[Extent]:
        """pydicom would read each fragment, which may be the whole video, into memory."""
        extents = []
        with self.opener() as file:
            size = file.seek(0, io.SEEK_END)
            position = file.seek(self.start)
            while len(item := file.read(8)) == 8 and item[:4] == _ITEM:
                length = int.from_bytes(item[4:], "little")
                extents.append((position + 8, min(length, size - position - 8)))
                position = file.seek(position + 8 + length)
        return extents


def is_dicom(head: bytes) -> bool:
    return head[128:HEAD_BYTES] == b"DICM" or _FIRST_FIELD.match(head) is not None


def read_dicom(opener: Opener) -> Dicom:
    try:
        opener = _inflated(opener)
        with opener() as file:
            found = pydicom.dcmread(file, stop_before_pixels=True, force=True, specific_tags=_TAGS)
            header, syntax = _pixel_fields(found), _syntax(found)
            if element := _pixel_element(file, syntax):
                keyword, vr, length = element
                return Dicom(opener, header, syntax, keyword, vr, file.tell(), length)
    except InputError:
        raise
    except MALFORMED:
        raise InputError("its DICOM header is truncated or damaged") from None
    if "Rows" in header:
        raise InputError("its DICOM pictures are truncated or missing")
    raise NotFootageError("it is a DICOM file without pictures")


def _inflated(opener: Opener) -> Opener:
    """Some files are deflated whole, and pydicom would inflate them without a limit."""
    with opener() as file:
        read_preamble(file, force=True)  # type: ignore[arg-type]
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)  # type: ignore[arg-type]
        if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
            return opener
        content = zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(MAX_INFLATED), MAX_INFLATED)
    if len(content) == MAX_INFLATED:
        raise TooLargeError(f"it inflates past the limit of {MAX_INFLATED // 10**6} MB for a deflated DICOM file")
    return lambda: io.BytesIO(content)


def _syntax(found: pydicom.Dataset) -> uid.UID:
    implicit, little = found.original_encoding
    plain = (
        uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
    )
    return uid.UID(found.file_meta.get("TransferSyntaxUID") or plain)


def _pixel_fields(found: pydicom.Dataset) -> pydicom.Dataset:
    """A lookup table comes with free text and perhaps private fields, so only its numbers are taken."""
    header = pydicom.Dataset()
    header.file_meta = pydicom.FileMetaDataset()
    header.file_meta.TransferSyntaxUID = _syntax(found)
    for element in found:
        if element.keyword in _TABLES and element.value:
            table = pydicom.Dataset({each.tag: each for each in element[0] if each.tag in (0x283002, 0x283006)})
            header.add_new(element.tag, "SQ", [table])
        elif element.keyword in _TAGS and not element.is_empty:
            header.add(element)
    return header


def _pixel_element(file: IO[bytes], syntax: uid.UID) -> tuple[str, str, int] | None:
    """Its keyword, value representation and length."""
    if len(head := file.read(8)) < 8:
        return None
    order: Literal["big", "little"] = "big" if syntax == uid.ExplicitVRBigEndian else "little"
    keyword = _KEYWORDS[int.from_bytes(head[2:4], order)]
    # Some writers state an explicit syntax and then leave the representations out.
    if syntax != uid.ImplicitVRLittleEndian and re.fullmatch(rb"(O[BWFD]|UN)\0\0", head[4:]):
        return keyword, head[4:6].decode(), int.from_bytes(file.read(4), order)
    return keyword, "OB", int.from_bytes(head[4:], order)
