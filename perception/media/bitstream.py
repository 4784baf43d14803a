"""What a codec lets a decoder leave out. A container's flags do not say, so this looks into the stream itself."""

import re
from collections.abc import Iterator

import av

_HONEST_KEYFRAMES = {"mpeg1video", "mpeg2video", "mpeg4", "vp8", "vp9", "av1", "ffv1", "wmv2", "wmv3", "vc1", "theora"}
_START_CODE = re.compile(rb"\x00\x00\x01(..)", re.DOTALL)
_HEVC_PARAMETERS = re.compile(rb"\x40\x01.(.)\xff\xff", re.DOTALL)
_LENGTH_FIELD = {"h264": 4, "hevc": 21}
"""Where an MP4-style header says how many bytes give the length of each unit."""


def is_entry(codec: av.VideoCodecContext, packet: av.Packet) -> bool:
    """Whether decoding can begin here. A stream that refreshes its picture strip by strip has keyframes that fail."""
    if not packet.is_keyframe or packet.is_corrupt:
        return False
    name = codec.codec.canonical_name
    if name not in _LENGTH_FIELD:
        return codec.codec.intra_only or name in _HONEST_KEYFRAMES
    for first, second in _unit_heads(codec, packet):
        if name == "hevc" and first >> 1 < 32:
            return 16 <= first >> 1 <= 21  # A random access point.
        if name == "h264" and first & 31 in (1, 5):
            return first & 31 == 5 or second == 0x88  # An instant refresh, or a picture of intra slices alone.
    return False


def knows_references(codec: av.VideoCodecContext) -> bool:
    """Whether the frames that the decoder takes for unreferenced really are."""
    if codec.name == "hevc":  # With several temporal layers, a higher one may still refer to them.
        found = _HEVC_PARAMETERS.search(codec.extradata or b"")
        return found is not None and not found[1][0] & 0b1110
    return codec.name in ("h264", "mpeg1video", "mpeg2video")


def is_h264_reference(codec: av.VideoCodecContext, packet: av.Packet) -> bool:
    return codec.name == "h264" and any(first & 31 in (1, 5) and first >> 5 for first, _ in _unit_heads(codec, packet))


def _unit_heads(codec: av.VideoCodecContext, packet: av.Packet) -> Iterator[bytes]:
    """The first two bytes of each unit of an H.264 or HEVC packet."""
    data, header, field = bytes(packet), codec.extradata or b"", _LENGTH_FIELD[codec.codec.canonical_name]
    if len(header) <= field or header[0] != 1:
        yield from (found[1] for found in _START_CODE.finditer(data))
        return
    width, position = (header[field] & 3) + 1, 0
    while len(head := data[position + width : position + width + 2]) == 2:
        yield head
        position += width + int.from_bytes(data[position : position + width])
