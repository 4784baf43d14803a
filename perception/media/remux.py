"""Makes ordinary files of a live feed's footage. No picture is encoded again."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from heapq import heappushpop
from itertools import dropwhile, takewhile
from typing import IO

import av
import numpy as np

from perception.media.container import Container, open_container
from perception.media.extents import Opener

_WEBM, _MP4 = {"vp8", "vp9", "av1"}, {"h264", "hevc", "mpeg4", "mpeg2video"}
_TICKS = 10_000
"""A second's, in a blank. MP4 counts a frame's length in 31 bits."""


class Copier:
    """Adds a stream to a file for another's packets.

    A file needs decoding times that rise, which live sources lack or stumble over. So they are made anew: they are
    the times of display, in order, and late by as many frames as the codec reorders.
    """

    def __init__(self, source: av.VideoStream, file: av.container.OutputContainer) -> None:
        self._file, self._stream = file, file.add_stream_from_template(source, opaque=True)
        step = max(1, round(1 / (source.guessed_rate or 25) / (source.time_base or 1)))
        self._coming = [step * frames for frames in range(-source.codec_context.reorder_depth, 0)]
        self._last = min(self._coming, default=0) - 1

    def write(self, packet: av.Packet, shown: int) -> None:
        """`shown` counts from the first packet's time."""
        packet.dts = self._last = max(heappushpop(self._coming, shown), self._last + 1)
        packet.pts, packet.stream = max(shown, self._last), self._stream
        self._file.mux(packet)


def playable_packets(container: Container) -> Iterator[av.Packet]:
    """From the first keyframe on, which is moved to time 0, without the frames that reach back before it."""
    origin = None
    for packet in dropwhile(lambda packet: not packet.is_keyframe or packet.pts is None, container.packets()):
        if packet.size and packet.pts is not None and packet.dts is not None:
            origin = packet.pts if origin is None else origin
            if packet.pts >= origin:
                packet.pts, packet.dts = packet.pts - origin, packet.dts - origin
                yield packet


def rewrap(opener: Opener, target: IO[bytes], longest: float) -> None:
    """The video alone, with an index, for up to `longest` seconds or as far as it can be read."""
    with open_container(opener) as container:
        codec = container.stream.codec_context.codec.canonical_name
        kind = "webm" if codec in _WEBM else "mp4" if codec in _MP4 else "matroska"
        fitting = takewhile(lambda p: container.time(p) + container.length(p) <= longest, playable_packets(container))
        with av.open(target, "w", kind) as file:
            copier = Copier(container.stream, file)
            for packet in fitting:
                with suppress(av.error.ArgumentError, av.error.InvalidDataError):  # Then it is damage.
                    copier.write(packet, packet.pts or 0)


def write_blank(target: IO[bytes], seconds: float, width: int, height: int) -> None:
    """One black frame that is shown for this long, which keeps the time of what follows a gap."""
    with av.open(target, "w", "mp4") as file:
        stream = file.add_stream("libx264", options={"preset": "ultrafast"}, time_base=Fraction(1, _TICKS))
        stream.width, stream.height = width + width % 2, height + height % 2
        frame = av.VideoFrame.from_ndarray(np.zeros((stream.height, stream.width, 3), np.uint8), "rgb24")
        frame.pts, frame.time_base = 0, Fraction(1, _TICKS)
        for packet in (*stream.encode(frame), *stream.encode(None)):
            packet.duration = max(1, round(seconds * _TICKS))
            file.mux(packet)
