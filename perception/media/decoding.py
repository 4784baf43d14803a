"""Decodes packets to timed frames, and says where they are damaged."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import av

from perception.media.container import UNTIMED, Container
from perception.media.plan import Need, Plan

Decoded = tuple[float, av.VideoFrame | None]
"""A time on the file's clock, with its frame, or None where damage or frames that were left out start."""

_Item = av.VideoFrame | av.Packet | float
"""A frame, a packet at which decoding broke off, or the time of one that is not needed."""
_LONGEST_RUN = 7


def decode(container: Container, plan: Plan) -> Iterator[Decoded]:
    """Frames in rising time, closed by a None at the end of the last.

    A decoder hides damage by smearing earlier pictures over it, and later frames build on the smear. A model would
    find things in those, so everything from a fault to the next keyframe counts as damaged.
    """
    last, expected, smeared = float("-inf"), None, False
    for item, corrupt in _vetted(_frames(container, plan), container.stream.codec_context):
        if isinstance(item, float):
            time, frame = item, None
        elif isinstance(item, av.Packet):
            time, frame = container.time(item) if expected is None else expected, None
        else:
            stamp = item.dts if container.format in UNTIMED else item.pts
            time = (expected or 0.0) if stamp is None else stamp * container.tick
            smeared = corrupt or (smeared and not item.key_frame)
            frame = None if smeared else item
            expected = max(time, last) + container.length(item)
        yield from ((passed, None) for passed in plan.passed(time) if last < passed < time)
        if time > last:
            last = time
            yield time, frame
    if expected is not None and expected > last:
        yield expected, None


def _vetted(items: Iterable[_Item], codec: av.VideoCodecContext) -> Iterator[tuple[_Item, bool]]:
    """Each item, and whether it is corrupt. B-frames wait for the frame that they build on, which is shown later."""
    waiting: list[av.VideoFrame] = []
    for item in items:
        corrupt = isinstance(item, av.VideoFrame) and item.is_corrupt
        may_wait = codec.has_b_frames and not corrupt and len(waiting) < _LONGEST_RUN
        if may_wait and isinstance(item, av.VideoFrame) and item.pict_type == av.video.frame.PictureType.B:
            waiting.append(item)
            continue
        yield from ((frame, corrupt) for frame in waiting)
        waiting.clear()
        yield item, corrupt
    yield from ((frame, False) for frame in waiting)


def _frames(container: Container, plan: Plan) -> Iterator[_Item]:
    # Frame threads stay off: they report a fault several packets late, and damage would depend on the machine.
    codec = container.stream.codec_context
    if codec.name == "h264" and not codec.is_open:
        codec.thread_count = 1  # With slice threads, it does not check that a picture is complete.
    broken, resting = False, True
    for packet, need in plan:
        if need is Need.NONE:
            yield from () if resting else _drain(codec)
            resting = True
            _read_parameters(codec, packet)
            yield container.time(packet)
            continue
        if broken and not packet.is_keyframe:
            continue
        resting, codec.skip_frame = False, "NONREF" if need is Need.IF_REFERENCED else "DEFAULT"
        try:
            broken = packet.is_corrupt
            yield from () if broken else codec.decode(packet)
        except av.FFmpegError:
            broken = True
        if broken:
            yield from _drain(codec)
            yield packet
    yield from _drain(codec)


def _read_parameters(codec: av.VideoCodecContext, packet: av.Packet) -> None:
    """A keyframe that is left out may still bring the settings of those after it."""
    if packet.is_keyframe and codec.name in ("h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4"):
        codec.skip_frame = "ALL"
        with suppress(av.FFmpegError):
            codec.decode(packet)
        codec.flush_buffers()


def _drain(codec: av.VideoCodecContext) -> Iterator[av.VideoFrame]:
    with suppress(av.FFmpegError):
        yield from codec.decode(None)
    codec.flush_buffers()
