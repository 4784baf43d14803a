"""Decodes packets to timed frames, and says where they are damaged."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import av

from perception.media.container import UNTIMED, Container

Decoded = tuple[float, av.VideoFrame | None]
"""A time on the file's clock, with its frame, or None where damage starts."""


def decode(container: Container, packets: Iterable[av.Packet]) -> Iterator[Decoded]:
    """Frames in rising time, closed by a None at the end of the last.

    A decoder hides damage by smearing earlier pictures over it, and later frames build on the smear. A model would
    find things in those, so everything from a fault to the next keyframe counts as damaged.
    """
    last, expected, smeared = float("-inf"), None, False
    for item in _frames(container, packets):
        if isinstance(item, av.Packet):
            time, frame = container.time(item) if expected is None else expected, None
        else:
            stamp = item.dts if container.format in UNTIMED else item.pts
            time = (expected or 0.0) if stamp is None else stamp * container.tick
            smeared = item.is_corrupt or (smeared and not item.key_frame)
            frame = None if smeared else item
            expected = max(time, last) + container.length(item)
        if time > last:
            last = time
            yield time, frame
    if expected is not None and expected > last:
        yield expected, None


def _frames(container: Container, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame | av.Packet]:
    """Frames, and in their midst each packet at which decoding broke off."""
    # Frame threads stay off: they report a fault several packets late, and damage would depend on the machine.
    codec = container.stream.codec_context
    broken = False
    for packet in packets:
        if broken and not packet.is_keyframe:
            continue
        try:
            broken = packet.is_corrupt
            yield from () if broken else codec.decode(packet)
        except av.FFmpegError:
            broken = True
        if broken:
            yield from _drain(codec)
            yield packet
    yield from _drain(codec)


def _drain(codec: av.VideoCodecContext) -> Iterator[av.VideoFrame]:
    with suppress(av.FFmpegError):
        yield from codec.decode(None)
    codec.flush_buffers()
