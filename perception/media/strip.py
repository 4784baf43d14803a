"""Reduces a DICOM file to its pixels and their timing, so that no patient's fields are ever stored."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from tempfile import TemporaryFile
from typing import IO

import av
import pydicom

from perception.errors import InputError
from perception.media.container import RAW, open_container
from perception.media.dicom import Cine, items, open_dicom, video_in
from perception.media.extents import Opener, view
from perception.media.transport import copy_stream

_UNDEFINED = 0xFFFFFFFF
_END_OF_ITEMS = b"\xfe\xff\xdd\xe0" + bytes(4)
_MUXERS = {"mov": "mp4", "mpeg": "mpegts"}
_JPEG_NOTES = {0xFE, *range(0xE1, 0xF0)} - {0xEE}
"""Comments, EXIF and the like. Adobe's segment says how to read the colours."""


@contextmanager
def stripped(content: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """A bare video, or a DICOM file of pictures alone. Nothing is encoded again. `name` is for messages."""
    with TemporaryFile() as whole, TemporaryFile() as kept:
        shutil.copyfileobj(content, whole, 2**20)
        opener = view(lambda: nullcontext(whole), [(0, whole.tell())])
        try:
            if isinstance(part := open_dicom(opener), Cine):
                _copy_pictures(opener, part.header, kept)
            else:
                _copy_video(video_in(opener), kept)
        except InputError as error:
            raise type(error)(f"Cannot read {name}: {error}.") from None
        kept.seek(0)
        yield kept


def _copy_video(opener: Opener, kept: IO[bytes]) -> None:
    """The container inside may have sound, and a title of its own."""
    with open_container(opener) as container:
        if container.format in RAW:
            with opener() as bare:
                shutil.copyfileobj(bare, kept, 2**20)
            return
        if container.format == "mpegts":
            with opener() as file:
                copy_stream(file, container.stream.id, kept)
            return
        muxer = _MUXERS.get(container.format, container.format)
        try:
            with av.open(kept, "w", muxer, container_options={"fflags": "+bitexact"}) as output:
                stream = output.add_stream_from_template(container.stream, opaque=True)
                for packet in container.packets():
                    if packet.size:
                        packet.stream = stream
                        output.mux(packet)
        except ValueError:  # Also FFmpeg's own refusals. A full disk is an OSError.
            raise InputError("its DICOM video cannot be parted from the rest, so export it as a video") from None


def _copy_pictures(opener: Opener, header: pydicom.Dataset, kept: IO[bytes]) -> None:
    fields = pydicom.Dataset()
    fields.update({element.tag: element for element in header if element.keyword != "SpecificCharacterSet"})
    fields.preamble, fields.file_meta = bytes(128), pydicom.FileMetaDataset()
    fields.file_meta.FileMetaInformationGroupLength = 0
    syntax = fields.file_meta.TransferSyntaxUID = header.file_meta.TransferSyntaxUID
    fields.save_as(kept)
    with opener() as file:
        pydicom.dcmread(file, stop_before_pixels=True, specific_tags=["Rows"])
        start, element = file.tell(), file.read(8 if syntax.is_implicit_VR else 12)
        length = int.from_bytes(element[-4:], "little" if syntax.is_little_endian else "big")
        fragments = items(file, start + len(element)) if length == _UNDEFINED else []
    # Private fields may follow the pixels.
    end = sum(fragments[-1]) if fragments else start + len(element) + length
    shift = kept.tell() - start
    with view(opener, [(start, end - start)])() as pixels:
        shutil.copyfileobj(pixels, kept, 2**20)
    kept.write(_END_OF_ITEMS if fragments else b"")
    for offset, size in fragments[1:]:
        _blank_notes(kept, offset + shift, offset + shift + size)


def _blank_notes(file: IO[bytes], start: int, end: int) -> None:
    """A JPEG that was wrapped as it came has a camera's own fields. Zeros in their place move no offset."""
    file.seek(start)
    if file.read(2) != b"\xff\xd8":
        return
    while len(head := file.read(4)) == 4 and head[0] == 0xFF and head[1] not in (0xDA, 0xFF):
        size = int.from_bytes(head[2:]) - 2
        if not 0 <= size <= end - file.tell():
            return
        if head[1] in _JPEG_NOTES:
            file.write(bytes(size))
        else:
            file.seek(size, 1)
