"""A few small grey pictures from all over a video, taken where they cost one frame each."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import av
import numpy as np

from perception.media.container import Container
from perception.media.decoding import decode
from perception.media.plan import Plan
from perception.media.stereo import GLIMPSE
from perception.stage import Image

_PLACES = (0.5, 0.25, 0.75, 0.9)
_FARTHEST = 300
"""Packets that are read in search of one glimpse."""
_BLANK = 8


def glimpses(container: Container, first: av.VideoFrame, origin: float, duration: float) -> Iterator[Image]:
    """The first frame, then whichever keyframes seeking lands on. It need not be exact, so any format will do."""
    yield (opening := grey(first))
    seen = {first.pts}
    for place in _PLACES:
        with suppress(av.FFmpegError):
            container.seek(origin + place * duration)
            key = next((packet for packet in islice(container.packets(), _FARTHEST) if packet.is_keyframe), None)
            if key is not None and (key.pts is None or key.pts not in seen):
                seen.add(key.pts)
                yield from (grey(frame) for _, frame in decode(container, Plan(container, [key])) if frame)
    if len(seen) == 1 and np.ptp(opening) < _BLANK:  # A short clip that fades in from its only keyframe.
        with suppress(av.FFmpegError):
            container.seek(origin)
            frames = decode(container, Plan(container, islice(container.packets(), _FARTHEST)))
            yield from (grey(frame) for _, frame in islice(frames, 10, None, 10) if frame)


def grey(frame: av.VideoFrame) -> Image:
    return np.asarray(frame.reformat(*GLIMPSE, "gray", interpolation="AREA", threads=1).to_ndarray(), np.uint8)
