"""Works out which packets the sampled frames depend on, so that the others are never decoded."""

from bisect import bisect_right, insort
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from heapq import heappop, heappush

import av

from perception.media.bitstream import is_entry, is_h264_reference, knows_references
from perception.media.container import HELD_BYTES, UNTIMED, Container
from perception.media.part import Sampled

_LOOKAHEAD = 16
"""Packets that are read to find the next frame on screen. Missing it only decodes a frame too many."""


class Need(Enum):
    DECODE = auto()
    IF_REFERENCED = auto()
    NONE = auto()


@dataclass(frozen=True, slots=True)
class _Entry:
    packet: av.Packet
    time: float
    sampled: bool


class Plan:
    """The packets in their order, each with what it is needed for. Without `sampled`, every frame is wanted.

    `sampled` takes times on the file's clock. With `fields`, a frame may be spread over two packets.
    """

    def __init__(
        self, container: Container, packets: Iterable[av.Packet], sampled: Sampled | None = None, fields: bool = False
    ) -> None:
        self._container, self._packets, self._sampled, self._fields = container, packets, sampled, fields
        self._codec = container.stream.codec_context
        self._unsampled: list[float] = []

    def __iter__(self) -> Iterator[tuple[av.Packet, Need]]:
        # Reordered frames that have no time of their own get it from the frames around them.
        untimed = self._container.format in UNTIMED | {"mpeg"} and self._codec.has_b_frames
        if self._sampled is None or untimed:
            return ((packet, Need.DECODE) for packet in self._packets)
        return self._needs(self._marked(self._sampled))

    def passed(self, time: float) -> Iterator[float]:
        """The times up to this one of frames that are not sampled, and so may never be decoded. Each comes once."""
        while self._unsampled and self._unsampled[0] <= time:
            yield heappop(self._unsampled)

    def _marked(self, sampled: Sampled) -> Iterator[_Entry]:
        container, timed, follows = self._container, True, False
        for packet, until in self._with_ends():
            time = container.time(packet)
            timed &= packet.pts is not None or container.format in UNTIMED
            wanted = not timed or sampled(time, until)
            if not wanted:
                heappush(self._unsampled, time)
            yield _Entry(packet, time, wanted or follows)
            follows = wanted and self._fields

    def _with_ends(self) -> Iterator[tuple[av.Packet, float]]:
        """Each packet, with the time of the frame that replaces it on screen."""
        lookahead = _LOOKAHEAD if self._codec.has_b_frames else 1
        coming: deque[av.Packet] = deque()
        times = [float("inf")]

        def first() -> tuple[av.Packet, float]:
            packet = coming.popleft()
            return packet, times[bisect_right(times, self._container.time(packet))]

        for packet in self._packets:
            coming.append(packet)
            insort(times, self._container.time(packet))
            del times[: -4 * _LOOKAHEAD]
            if len(coming) > lookahead:
                yield first()
        while coming:
            yield first()

    def _needs(self, entries: Iterable[_Entry]) -> Iterator[tuple[av.Packet, Need]]:
        """Holds packets until a sample comes that builds on them, or a keyframe after which none can."""
        may_skip = knows_references(self._codec) and not self._fields

        def need(entry: _Entry) -> Need:
            # While it may skip, the H.264 decoder says nothing of a frame whose header it cannot read.
            if entry.sampled or not may_skip or is_h264_reference(self._codec, entry.packet):
                return Need.DECODE
            return Need.IF_REFERENCED

        held: list[_Entry] = []
        size = 0
        for first, *leading in _with_leading(entries):
            if held and not any(each.sampled for each in leading) and is_entry(self._codec, first.packet):
                yield from ((each.packet, Need.NONE) for each in held)
                held, size = [], 0
            for entry in (first, *leading):
                held.append(entry)
                size += entry.packet.size
                if entry.sampled or size > HELD_BYTES:
                    yield from ((each.packet, need(each)) for each in held)
                    held, size = [], 0
        yield from ((each.packet, Need.NONE) for each in held)


def _with_leading(entries: Iterable[_Entry]) -> Iterator[list[_Entry]]:
    """Each packet alone, but a keyframe with those that follow it and are shown before it: they reach back past it."""
    group: list[_Entry] = []
    for entry in entries:
        if group and not (group[0].packet.is_keyframe and entry.time < group[0].time and len(group) <= _LOOKAHEAD):
            yield group
            group = []
        group.append(entry)
    if group:
        yield group
