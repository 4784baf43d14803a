"""Reduces a DICOM file to its pixels and their timing, so that no patient's fields are ever stored."""

import copy
import shutil
import struct
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from tempfile import TemporaryFile
from typing import IO

import av
import pydicom

from perception.errors import InputError
from perception.media.cine import Cine
from perception.media.container import RAW, open_container
from perception.media.dicom import UNDEFINED, Dicom, read_dicom
from perception.media.extents import Opener, view
from perception.media.transport import copy_stream
from perception.media.video import Video

_END_OF_ITEMS = b"\xfe\xff\xdd\xe0" + bytes(4)
_MUXERS = {"mov": "mp4", "mpeg": "mpegts"}
_NOTES = {0xFE, 0x64, *range(0xE1, 0xF0)} - {0xEE}
"""The comments of JPEG and JPEG 2000, EXIF and the like. Adobe's segment says how to read the colours."""
_PICTURE_DATA = {0xDA, 0x90, 0xFF}
_JP2 = b"\0\0\0\x0cjP  "


@contextmanager
def stripped(content: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """A bare video, or a DICOM file of pictures alone. Nothing is encoded again. `name` is for messages."""
    with TemporaryFile() as whole, TemporaryFile() as kept:
        shutil.copyfileobj(content, whole, 2**20)
        opener = view(lambda: nullcontext(whole), [(0, whole.tell())])
        try:
            if (dicom := read_dicom(opener)).is_video:
                Video(dicom.video())  # Opening refuses a bad file with its cause.
                _copy_video(dicom.video(), kept)
            else:
                Cine(dicom)
                _copy_pictures(dicom, kept)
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


def _copy_pictures(dicom: Dicom, kept: IO[bytes]) -> None:
    fields = copy.deepcopy(dicom.header)
    fields.preamble, fields.file_meta.FileMetaInformationGroupLength = bytes(128), 0
    fields.save_as(kept)
    order, tag = "<" if dicom.syntax.is_little_endian else ">", pydicom.tag.Tag(dicom.keyword)
    vr = b"" if dicom.syntax.is_implicit_VR else dicom.vr.encode() + bytes(2)
    kept.write(struct.pack(f"{order}HH", tag.group, tag.element) + vr + struct.pack(f"{order}L", dicom.length))
    fragments = dicom.items() if dicom.syntax.is_compressed else []
    # Private fields may follow the pixels.
    end = sum(fragments[-1]) if fragments else dicom.start + dicom.length
    shift = kept.tell() - dicom.start
    with view(dicom.opener, [(dicom.start, end - dicom.start)])() as pixels:
        shutil.copyfileobj(pixels, kept, 2**20)
    kept.write(_END_OF_ITEMS if dicom.length == UNDEFINED else b"")
    for offset, size in fragments[1:]:
        _blank_notes(kept, offset + shift, offset + shift + size)


def _blank_notes(file: IO[bytes], start: int, end: int) -> None:
    """A picture that was wrapped as it came has a camera's own fields. Zeros in their place move no offset."""
    file.seek(start)
    if file.read(8) == _JP2:
        start = _blank_boxes(file, start, end)
    file.seek(start)
    if file.read(2) not in (b"\xff\xd8", b"\xff\x4f"):
        return
    while len(head := file.read(4)) == 4 and head[0] == 0xFF and head[1] not in _PICTURE_DATA:
        size = int.from_bytes(head[2:]) - 2
        if not 0 <= size <= end - file.tell():
            return
        content = file.read(size)
        if head[1] in _NOTES and not (size == 5 and content.startswith(b"mrfx")):  # That is JPEG-LS's colour transform.
            file.seek(-size, 1)
            file.write(bytes(size))


def _blank_boxes(file: IO[bytes], position: int, end: int) -> int:
    """Of a JPEG 2000 file. Gives the place of its codestream."""
    file.seek(position)
    while len(head := file.read(8)) == 8 and head[4:] != b"jp2c":
        if not 8 <= (size := int.from_bytes(head[:4])) <= end - position:
            break
        if head[4:] not in (b"jP  ", b"ftyp", b"jp2h"):
            file.write(bytes(size - 8))
        position = file.seek(position + size)
    return position + 8
