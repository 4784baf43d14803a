"""Samples a video while it is still being written, and skips ahead when it falls behind."""

from collections.abc import Generator, Iterable, Iterator
from functools import partial
from itertools import groupby, takewhile
from operator import itemgetter
from typing import IO, Protocol

import av

from perception.media.container import HELD_BYTES, Container, open_container
from perception.media.decoding import decode
from perception.media.display import Geometry, Renderer, stated_packing
from perception.media.glimpses import grey
from perception.media.part import MAX_SECONDS, Shot, check_size
from perception.media.plan import Plan
from perception.media.remux import playable_packets
from perception.media.sampling import sample
from perception.media.stereo import find_packing
from perception.stage import Image, Picture

_GLIMPSES, _GLIMPSE_SECONDS = 5, 2.0


class Growing(Protocol):
    def open(self) -> IO[bytes]:
        """Reading waits for more bytes. It is not seekable, but can be rewound at its start."""

    def has_more(self) -> bool:
        """Whether reading on would not have to wait."""

    def is_late(self) -> bool:
        """Whether what is being read arrived long ago."""


class _Screen:
    """Shows frames as a finished file's are shown. Whether they are stereo is judged once a few have been glimpsed."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream, self._due = stream, 0.0
        self._glimpses: list[Image] = []
        self._geometry: Geometry | None = None

    def shot(self, time: float, frame: av.VideoFrame) -> Shot:
        geometry = self._geometry or Geometry.of(self._stream, frame, stated_packing(frame))
        if len(self._glimpses) < _GLIMPSES and time >= self._due:
            self._glimpses.append(grey(frame))
            self._due = time + _GLIMPSE_SECONDS
            if len(self._glimpses) == _GLIMPSES:
                geometry = Geometry.of(self._stream, frame, find_packing(self._glimpses, stated_packing(frame)))
        if geometry != self._geometry:
            self._geometry, self._render = geometry, Renderer(geometry)
        return Shot(time, *geometry.size(frame), partial(self._render, frame))


def growing_pictures(file: Growing, fps: float, offset: float) -> Generator[Picture, None, None]:
    """Some of the samples that the finished file will give as a recording's part that begins at `offset`."""
    with open_container(file.open) as container:
        check_size(container.stream.width, container.stream.height)
        screen = _Screen(container.stream)
        for _, run in groupby(_current(file, playable_packets(container)), key=itemgetter(0)):
            yield from _pictures(container, (packet for _, packet in run), screen, fps, offset)


def _current(file: Growing, packets: Iterator[av.Packet]) -> Iterator[tuple[int, av.Packet]]:
    """Each packet with the number of its unbroken run. When late, a new run begins at the newest keyframe."""
    run = 0
    for packet in packets:
        held, size = [packet], 0
        if packet.is_keyframe and file.is_late():
            while size < HELD_BYTES and file.has_more() and (later := next(packets, None)) is not None:
                if later.is_keyframe:
                    run, held, size = run + 1, [], 0
                held.append(later)
                size += later.size
        yield from ((run, each) for each in held)


def _pictures(
    container: Container, packets: Iterable[av.Packet], screen: _Screen, fps: float, offset: float
) -> Iterator[Picture]:
    """Without the last, since only the frames that follow can tell where it ends."""
    is_over = False

    def shots() -> Iterator[Shot]:
        nonlocal is_over
        # A plan that leaves frames out would hold packets back until the next sample.
        for time, frame in decode(container, Plan(container, packets)):
            if frame is None:
                yield Shot(offset + time, container.stream.width, container.stream.height, None)
            else:
                yield screen.shot(offset + time, frame)
        is_over = True

    return takewhile(lambda _: not is_over, sample(shots(), fps, 0.0, MAX_SECONDS, MAX_SECONDS))
