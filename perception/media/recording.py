"""One timeline over the files of a recording."""

import io
import math
import os
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path

from perception.errors import InputError, TooLargeError
from perception.media.cine import Cine
from perception.media.dicom import HEAD_BYTES, is_dicom, read_dicom
from perception.media.extents import Opener, view
from perception.media.hardware import hardware_decoder
from perception.media.part import MAX_SECONDS, NotFootageError, Part, Shot
from perception.media.sampling import sample, ticks_between
from perception.media.stereo import Packing
from perception.media.stills import open_still
from perception.media.video import Video
from perception.stage import Picture


class Recording:
    """Videos, DICOM files or still images, played one after another. It keeps no file open between calls."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts
        self._starts = [round(start, 6) for start in accumulate((part.duration for part in parts), initial=0.0)]
        self.duration: float = self._starts[-1]
        self.width: int = parts[0].width
        self.height: int = parts[0].height
        self.is_still = len(parts) == 1 and parts[0].is_still
        self.is_stereo = any(part.packing is not Packing.SINGLE for part in parts)
        """If so, its size and pictures are those of one eye."""
        if self.duration > MAX_SECONDS:
            raise TooLargeError(f"The recording lasts {self.duration / 3600:.1f} hours, and the limit is 24.")

    @classmethod
    def open(
        cls, parts: Sequence[str | os.PathLike[str] | Opener], names: Sequence[str] = (), hwaccel: str | None = None
    ) -> "Recording":
        """Checks each part, or raises an InputError that says what is wrong with which. `names` are for messages."""
        if not parts:
            raise InputError("A recording needs at least one file.")
        opened = []
        for index, part in enumerate(parts):
            name = names[index] if names else f"part {index + 1}" if callable(part) else os.fspath(part)
            try:
                opened.append(_open_part(part if callable(part) else _opener(Path(part)), hwaccel))
            except InputError as error:
                raise type(error)(f"Cannot read {name}: {error}.") from None
        return cls(opened)

    def pictures(
        self, fps: float = 1.0, start: float = 0.0, end: float | None = None
    ) -> Generator[Picture, None, None]:
        """The samples that overlap `[start, end)`, uncut, so that they do not depend on the window.

        They tile the recording. Each is decoded when it is asked for, and a damaged one has no image.
        """
        if not 0 < fps <= 1000:
            raise InputError(f"The sampling rate must be above 0 and at most 1000 frames a second, not {fps}.")
        start, end = max(0.0, start), self.duration if end is None else min(end, self.duration)
        if start >= end:
            return
        with closing(self.shots(math.floor(start * fps) / fps, fps)) as shots:
            yield from sample(shots, fps, start, end, self.duration)

    def shots(self, start: float = 0.0, fps: float | None = None) -> Generator[Shot, None, None]:
        """Every frame with its own time, beginning no later than the one shown at `start`.

        With `fps`, only the frames that are sampled at that rate are sure to have a picture.
        """
        for part, offset in zip(self._parts, self._starts, strict=False):
            if offset + part.duration <= start:
                continue
            sampled = partial(_is_sampled, fps, offset) if fps else None
            with closing(part.shots(max(0.0, start - offset), sampled)) as shots:
                for shot in shots:
                    if shot.time >= part.duration:
                        break
                    yield replace(shot, time=offset + shot.time)


def _is_sampled(fps: float, offset: float, time: float, until: float) -> bool:
    return bool(ticks_between(offset + time, offset + until, fps))


def _opener(path: Path) -> Opener:
    if not path.is_file():
        raise InputError("it is a folder, not a file" if path.is_dir() else "there is no such file")
    if not os.access(path, os.R_OK):
        raise InputError("permission is denied")
    return lambda: path.open("rb")


def _open_part(opener: Opener, hwaccel: str | None) -> Part:
    with opener() as file:
        head = file.read(HEAD_BYTES)
        size = file.seek(0, io.SEEK_END)
    if not size:
        raise NotFootageError("the file is empty")
    whole = view(opener, [(0, size)])
    if is_dicom(head):
        dicom = read_dicom(whole)
        return Video(dicom.video()) if dicom.is_video else Cine(dicom)
    return open_still(whole) or Video(whole, hwaccel=hardware_decoder(hwaccel))
