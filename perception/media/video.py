"""A video file as a part of a recording."""

from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial

import av
from av.codec.hwaccel import HWAccel

from perception.errors import InputError
from perception.media.container import BROADCAST, SEEKABLE, UNTIMED, Container, Layout, open_container
from perception.media.decoding import decode
from perception.media.display import Geometry, Renderer, stated_packing
from perception.media.extents import Opener
from perception.media.glimpses import glimpses
from perception.media.part import MAX_SECONDS, Sampled, Shot, check_size
from perception.media.plan import Plan
from perception.media.stereo import find_packing

MISSING_SHARE = 0.1
"""A file that lacks more than this of its stated length is refused. A shorter missing end counts as damage."""
_JITTER = 1e-9
"""What adding times in floating point may be off by."""
_STATE_THEIR_LENGTH = {"mov", "matroska", "avi", "asf", "flv", "mxf"}


class Video:
    is_still = False

    def __init__(self, opener: Opener, format: str | None = None, hwaccel: HWAccel | None = None) -> None:
        self._opener, self._format, self._hwaccel = opener, format, hwaccel
        self._layout: Layout | None = None
        with self._open() as container:
            self._layout = container.layout
            first = self._read_beginning(container)
            self.duration = self._measure()
            self.packing = find_packing(glimpses(container, first, self._origin, self.duration), stated_packing(first))
            self._geometry = Geometry.of(container.stream, first, self.packing)
        self.width, self.height = self._geometry.size(first)

    def shots(self, start: float, sampled: Sampled | None = None) -> Generator[Shot, None, None]:
        render = Renderer(self._geometry)

        def sampled_in_file(time: float, until: float) -> bool:
            return sampled is None or sampled(*(min(max(0.0, t - self._origin), self.duration) for t in (time, until)))

        with self._open(self._hwaccel) as container:
            # Without presentation times, a keyframe's place is only known to within two frames.
            timed = container.format not in UNTIMED | {"mpeg"}
            early = self._first_packet + start + (_JITTER if timed and start else -2 * container.frame_time)
            packets = container.packets_for(early) if early > self._first_packet else container.packets()
            begun = False
            for time, frame in decode(container, Plan(container, packets, sampled and sampled_in_file, self._fields)):
                time -= self._origin
                if not begun and time > start + _JITTER:
                    yield Shot(start, self.width, self.height, None)
                begun = True
                if frame is None:
                    yield Shot(max(0.0, time), self.width, self.height, None)
                else:
                    yield Shot(max(0.0, time), *self._geometry.size(frame), partial(render, frame))
            if not begun:
                yield Shot(start, self.width, self.height, None)

    def _open(self, hwaccel: HWAccel | None = None) -> AbstractContextManager[Container]:
        return open_container(self._opener, self._format, hwaccel, self._layout)

    def _read_beginning(self, container: Container) -> av.VideoFrame:
        """Finds time zero, and the first frame, which proves that there is a picture to see."""
        check_size(container.stream.width, container.stream.height)
        stamps: list[float] = []

        def packets() -> Iterator[av.Packet]:
            for packet in container.packets():
                if not stamps:
                    stamps.append(container.time(packet))
                yield packet

        origin = None
        for time, frame in decode(container, Plan(container, packets())):
            if origin is None and (frame or container.format not in BROADCAST):
                origin = time
            if frame and origin is not None:
                break
        else:
            raise InputError("the video is truncated or damaged, and none of its frames can be decoded")
        if container.format in SEEKABLE and container.stream.start_time is not None:
            origin = min(origin, container.stream.start_time * container.tick)  # The first frames may be lost.
        self._origin = origin
        self._first_packet = stamps[0] if container.format in UNTIMED else origin
        self._fields = frame.interlaced_frame and container.stream.codec_context.name == "h264"
        return frame

    def _measure(self) -> float:
        """The duration, from the packets themselves: headers omit it, guess it, or count the sound too."""
        with self._open() as container:
            stated = _stated_end(container)
            if container.format in SEEKABLE and stated:
                with suppress(av.FFmpegError):
                    container.seek(stated)
                    end, missing = _scan(container, stated)
                    if end > self._first_packet and not missing:
                        return round(end - self._first_packet, 6)
        with self._open() as container:
            end, missing = _scan(container, stated)
        held = max(end - self._first_packet, container.frame_time if end <= self._first_packet else 0)
        if missing > MISSING_SHARE * (held + missing):
            raise InputError(f"the video is truncated, and holds {held:.1f} s of its {held + missing:.1f} s")
        return round(held + missing, 6)


def _stated_end(container: Container) -> float:
    """Where the header says that the file ends, or 0 if it does not say."""
    file, stream = container.file, container.stream
    if container.format not in _STATE_THEIR_LENGTH:
        return 0.0
    if container.format == "avi":
        stated = stream.frames * container.tick
    elif container.format == "mov" and stream.duration:
        stated = ((stream.start_time or 0) + stream.duration) * container.tick
    else:
        stated = (file.duration or 0) / av.time_base
    # A recorder that was switched off leaves a placeholder.
    return stated if stated - (stream.start_time or 0) * container.tick <= 2 * MAX_SECONDS else 0.0


def _scan(container: Container, stated: float) -> tuple[float, float]:
    """The end of the last frame, and how many seconds the file stops short of its stated end."""
    last, length = float("-inf"), 0.0
    for packet in container.packets():
        if not packet.is_discard and container.time(packet) > last:
            last, length = container.time(packet), container.length(packet)
    if container.format == "mov" and (index := container.stream.index_entries):
        final = index[len(index) - 1]
        if final.pos + final.size <= (container.file.size or 0):
            return last + length, 0.0  # All there, whatever an editor left in the header.
    missing = stated - max(container.reached, last + length)
    return last + length, missing if missing > 0.25 + 2 * max(length, container.frame_time) else 0.0
