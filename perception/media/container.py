"""Opens a video container, and reads its packets on one unbroken clock."""

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from perception.errors import InputError
from perception.media.extents import Opener
from perception.media.part import NotFootageError

SEEKABLE = {"mov", "matroska"}
"""Their indexes can be trusted. Other formats are read from the top, which is quick as nothing is decoded."""
BROADCAST = {"mpegts", "mpeg"}
"""They may begin in the middle of a picture group, and their clock restarts where a recorder joined two takes."""
RAW = {"h264", "hevc", "vvc", "mpegvideo", "m4v", "h263", "h261", "vc1", "obu", "av1", "dirac", "dnxhd", "mjpeg"}
UNTIMED = RAW | {"avi", "asf"}
"""They store no presentation times."""
_OTHER = {
    "flv",
    "live_flv",
    "mxf",
    "ogg",
    "dv",
    "nut",
    "ivf",
    "rm",
    "wtv",
    "gxf",
    "dhav",
    "yuv4mpegpipe",
    "gif",
    "apng",
}

# Only formats that are complete in one file, and no protocols: a playlist cannot lead to another file or a URL.
_OPTIONS = {
    "format_whitelist": ",".join(sorted(SEEKABLE | BROADCAST | UNTIMED | _OTHER | {"mpjpeg", "apv", "cine"})),
    "protocol_whitelist": "none",
}
HELD_BYTES = 32 * 2**20
_LONGEST_DROPOUT = 600.0
_MATROSKA_OVERHEAD = 64
_SURVEYED_PACKETS = 300


@dataclass(frozen=True)
class Layout:
    """What opening a file found out, which spares the next opening that work."""

    format: str
    stream: int
    frame_time: float
    reorder_depth: int


class Container:
    """An open file and its main video stream. Times here are seconds on the file's own clock."""

    def __init__(self, file: InputContainer, layout: Layout) -> None:
        self.file, self.layout = file, layout
        self.format, self.frame_time = layout.format, layout.frame_time
        self.stream = next(stream for stream in file.streams.video if stream.index == layout.stream)
        self.stream.codec_context.reorder_depth = layout.reorder_depth
        self.tick = float(self.stream.time_base or 1)
        self.reached = 0.0
        """The end of the latest packet read, of any stream."""

    def time(self, packet: av.Packet) -> float:
        stamp = packet.dts if self.format in UNTIMED or packet.pts is None else packet.pts
        return (stamp or 0) * self.tick

    def length(self, item: av.Packet | av.VideoFrame) -> float:
        return item.duration * self.tick if item.duration else self.frame_time

    def seek(self, time: float) -> None:
        self.file.seek(int(time / self.tick), stream=self.stream)  # It resets the decoder too.

    def packets(self) -> Iterator[av.Packet]:
        """Video packets from here on, each with a decoding time. An empty, corrupt one stands for lost data."""
        shift, expected, latest = 0, None, None
        for packet, skipped in self._demux():
            if packet.dts is None:
                packet.dts = packet.pts if expected is None and packet.pts is not None else expected or 0
            else:
                jump = 0 if expected is None else packet.dts + shift - expected
                if self.format in BROADCAST and not -2 * self.length(packet) < jump * self.tick < _LONGEST_DROPOUT:
                    shift -= jump
                packet.dts += shift
            if packet.pts is not None:
                packet.pts += shift
            if latest is not None and self._was_lost(self.time(packet) - latest, skipped, packet):
                lost = av.Packet(0)
                lost.pts = lost.dts = round(latest / self.tick)
                lost.is_corrupt = True
                yield lost
            expected = packet.dts + round(self.length(packet) / self.tick)
            latest = max(latest or float("-inf"), self.time(packet) + self.length(packet))
            yield packet

    def _was_lost(self, pause: float, skipped: int, packet: av.Packet) -> bool:
        """Tells a hole from a frame that is merely shown for long, which would count as seen."""
        if self.format == "matroska":  # Its demuxer steps over damage without a word.
            return pause > 0.25 and skipped > _MATROSKA_OVERHEAD
        return self.format in BROADCAST and pause > max(2.0, 20 * self.length(packet))

    def packets_for(self, time: float) -> Iterator[av.Packet]:
        """Packets from the last keyframe that is displayed by `time`."""
        packets = self._seek_before(time) if self.format in SEEKABLE else self.packets()
        held: deque[av.Packet] = deque()
        size = 0
        for packet in packets:
            if packet.is_keyframe and self.time(packet) <= time:
                held.clear()
                size = 0
            held.append(packet)
            size += packet.size
            if self.time(packet) > time or size > HELD_BYTES:
                break
        while held:
            yield held.popleft()
        yield from packets

    def _seek_before(self, time: float) -> Iterator[av.Packet]:
        # An index goes by decoding time, so it can land on a keyframe that is displayed too late.
        beginning, back = (self.stream.start_time or 0) * self.tick, 0.0
        while True:
            self.seek(max(time - back, beginning))
            packets = self.packets()
            first = next(packets, None)
            if first is not None and (self.time(first) <= time or time - back <= beginning):
                return chain([first], packets)
            if time - back <= beginning:
                return packets
            back = 2 * back + 1

    def _demux(self) -> Iterator[tuple[av.Packet, int]]:
        """Video packets, each with the bytes since the last one that belonged to no stream."""
        position, skipped = None, 0
        for _ in range(100):  # Demuxers find their way past most damage if they are asked again.
            try:
                for packet in self.file.demux():
                    stamp = packet.dts if packet.pts is None else packet.pts
                    if stamp is not None and packet.time_base:
                        self.reached = max(self.reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                    if packet.pos is not None:
                        skipped = max(skipped, 0 if position is None else packet.pos - position)
                        position = max(position or 0, packet.pos) + packet.size
                    if packet.size and packet.stream_index == self.stream.index:
                        yield packet, skipped
                        skipped = 0
                return
            except (av.FFmpegError, IndexError):  # IndexError: damage that reads as a new stream.
                continue


@contextmanager
def open_container(
    opener: Opener, format: str | None = None, hwaccel: HWAccel | None = None, layout: Layout | None = None
) -> Iterator[Container]:
    # FFmpeg decodes the first frames to learn what they are, which an MP4's header and its layout say already.
    options = _OPTIONS | {"codec_whitelist": "none"} if layout and layout.format == "mov" else _OPTIONS
    with _open(opener, format, hwaccel, options) as file:
        if layout or len(_moving(file)) == 1:
            yield Container(file, layout or _layout(file))
            return
        layout = _layout(file)
    with open_container(opener, format, hwaccel, layout) as container:  # Choosing a track has used up packets.
        yield container


def _moving(file: InputContainer) -> list[av.VideoStream]:
    return [stream for stream in file.streams.video if not stream.disposition & av.stream.Disposition.attached_pic]


def _layout(file: InputContainer) -> Layout:
    streams = _moving(file)
    if not streams:
        raise NotFootageError("it has no video stream")
    if len(streams) > 1:
        streams = _without_covers(file, streams)
    # Editors and phones add previews and depth maps, which are smaller.
    stream = max(streams, key=lambda s: s.width * s.height if s.codec_context else 0)
    if stream.codec_context is None:
        raise InputError("its video codec is not supported")
    rate = stream.guessed_rate or stream.average_rate or 25
    return Layout(file.format.name.split(",")[0], stream.index, 1 / float(rate), stream.codec_context.reorder_depth)


def _without_covers(file: InputContainer, streams: list[av.VideoStream]) -> list[av.VideoStream]:
    """A cover or a chapter's picture may be a track like any other, but for how few frames it has."""
    frames: Counter[int] = Counter()
    with suppress(av.FFmpegError, IndexError):
        frames.update(packet.stream_index for packet in islice(file.demux(streams), _SURVEYED_PACKETS) if packet.size)
    most = max(frames.values(), default=0)
    return [stream for stream in streams if frames[stream.index] > max(1, most / 50)] or streams


@contextmanager
def _open(
    opener: Opener, format: str | None, hwaccel: HWAccel | None, options: dict[str, str]
) -> Iterator[InputContainer]:
    with opener() as file:
        head = file.read(12)
        file.seek(0)
        try:
            opened = av.open(
                file,
                "r",
                format,
                container_options=options,
                metadata_errors="ignore",
                buffer_size=2**18,
                hwaccel=hwaccel,
            )
        except av.FFmpegError:
            if head[4:8] == b"ftyp" or head[:4] == b"\x1aE\xdf\xa3" or head[8:] == b"AVI ":
                raise InputError("the video is truncated or damaged, and its index is missing") from None
            raise NotFootageError("it is not a video or an image in a supported format") from None
        with opened:
            yield opened
