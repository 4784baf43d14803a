"""What `surgeye live` reads from. No server imports this, so no client can make one open an address."""

import io
import select
import shutil
import subprocess
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from perception.errors import BackendError, InputError
from perception.media import Recording
from perception.media.container import Container, open_container

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "srt", "udp", "rtp", "tcp", "http", "https")
TICK = Fraction(1, 90_000)
"""Of frames that have to be encoded."""

Item = av.Packet | av.VideoFrame | None
"""A packet to pass on as it is, a frame to encode, or None where footage is lost."""

_COPIED = {"h264", "hevc", "mpeg4", "mpeg2video", "vp9", "av1"}
_TIMED = {"mov", "matroska", "mpegts", "flv"}
_OPEN_SECONDS, _READ_SECONDS = 20.0, 10.0
_LONGEST_PAUSE, _LONGEST_PAUSE_FRAMES = 1.0, 10
_STREAM_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # Over UDP, a busy machine loses packets.
    "buffer_size": str(8 * 2**20),
    "overrun_nonfatal": "1",
    "analyzeduration": "15000000",  # It may join long before a keyframe.
    "probesize": str(64 * 2**20),
}


class SourceLost(BackendError):
    """The source cannot be reached for now."""


@dataclass(frozen=True)
class Source:
    address: str = field(repr=False)
    format: str | None = None
    """FFmpeg's name for a kind of capture device."""
    options: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def kind(self) -> Literal["stream", "device", "file"]:
        if self.format or self.address.startswith("/dev/video"):
            return "device"
        return "stream" if "://" in self.address else "file"

    def __str__(self) -> str:
        """Without what may be secret in a URL: a password, a path and a query."""
        if self.kind != "stream":
            return self.address
        url = urlsplit(self.address)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"

    def check(self) -> None:
        """Raises InputError for a source that can never work."""
        if self.kind == "file":
            Recording.open([self.address])
        elif self.kind == "stream" and self.address.partition("://")[0] not in SCHEMES:
            raise InputError(f"A stream's URL must begin with one of: {', '.join(f'{s}://' for s in SCHEMES)}")
        elif self.format and self.format not in av.formats_available:
            raise InputError(f"FFmpeg has no input format {self.format!r} here.")

    def items(self) -> Generator[Item, None, None]:
        """One connection's. It ends with the source, and where that source's clock jumps."""
        if self.kind == "file":
            yield from _of_file(Path(self.address))
            return
        try:
            with self._connected() as file:
                if (stream := file.streams.best("video")) is None or stream.codec_context is None:
                    raise SourceLost(f"{self} has no video that can be decoded.")
                packets = _until_a_jump(file.demux(stream), 1 / float(stream.guessed_rate or 25))
                if self.kind == "stream" and stream.codec_context.codec.canonical_name in _COPIED:
                    yield from packets
                else:
                    yield from (frame for packet in packets for frame in packet.decode())
        except av.FFmpegError as error:
            cause = "it sent no video" if isinstance(error, av.error.ExitError) else error.strerror
            raise SourceLost(f"Cannot read {self}: {cause}.") from None

    @contextmanager
    def _connected(self) -> Iterator[InputContainer]:
        options, timeout = {**_STREAM_OPTIONS, **self.options}, (_OPEN_SECONDS, _READ_SECONDS)
        kind = self.format or ("v4l2" if self.kind == "device" else None)
        try:
            opened = av.open(self.address, "r", kind, container_options=options, timeout=timeout)
        except av.error.ProtocolNotFoundError:  # PyAV's own FFmpeg is built without SRT.
            with closing(_Relay(self)) as relay, av.open(relay, "r", "mpegts", container_options=options) as file:
                yield file
            return
        with opened:
            yield opened


def _until_a_jump(packets: Iterator[av.Packet], frame_time: float) -> Iterator[av.Packet]:
    """After a dropout, or a restart of the sender, the stream may be another."""
    last, longest = None, max(_LONGEST_PAUSE, _LONGEST_PAUSE_FRAMES * frame_time)
    for packet in packets:
        if packet.size and packet.pts is not None and packet.time_base:
            time = float(packet.pts * packet.time_base)
            if last is not None and abs(time - last) > longest:
                return
            last = time
            yield packet


def _of_file(path: Path) -> Iterator[Item]:
    """Its own packets where they can stand alone, and otherwise the pictures that the models would get."""
    if _can_be_copied(path):
        with open_container(lambda: path.open("rb")) as container:
            yield from (_timed(container, packet) if packet.size else None for packet in container.packets())
        return
    for shot in Recording.open([path]).shots():
        image = shot.render() if shot.render else None
        frame = None if image is None else av.VideoFrame.from_ndarray(image, "rgb24")
        if frame:
            frame.pts, frame.time_base = round(shot.time / TICK), TICK
        yield frame


def _can_be_copied(path: Path) -> bool:
    try:
        with open_container(lambda: path.open("rb")) as container:
            codec, first = container.stream.codec_context, next(container.packets())
            is_timed = container.format in _TIMED or (container.format == "avi" and not codec.has_b_frames)
            return is_timed and codec.codec.canonical_name in _COPIED and not first.is_discard
    except (InputError, StopIteration):  # DICOM, or a still image.
        return False


def _timed(container: Container, packet: av.Packet) -> av.Packet:
    if container.format == "avi" or packet.pts is None:
        packet.pts = packet.dts
    return packet


class _Relay(io.RawIOBase):
    """The stream as the `ffmpeg` program receives it."""

    def __init__(self, source: Source) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        if not (program := shutil.which("ffmpeg")):
            raise InputError(f"{source} needs the ffmpeg program. Install it, as with `apt install ffmpeg`.")
        options = [word for name, value in source.options.items() for word in (f"-{name}", value)]
        copy = "-map 0:v:0 -c copy -f mpegts -flush_packets 1 pipe:1".split()
        command = [program, "-nostdin", "-loglevel", "quiet", *options, "-i", source.address, *copy]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        pipe: Any = self._process and self._process.stdout
        return pipe.readinto(buffer) if select.select([pipe], [], [], _OPEN_SECONDS)[0] else 0

    def close(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()
        super().close()
