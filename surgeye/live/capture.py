"""Turns a source into takes of fragmented MP4, which can be read while they are written. Sound is left out."""

import io
import math
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, cast

import av

from perception.errors import InputError
from perception.media.part import check_size
from perception.media.remux import Copier
from surgeye.live.source import TICK, Source, SourceLost

Send = Callable[[bytes, float | None], None]
"""Takes some bytes, and the time in the recording if they begin a take."""

FIRST_CONTACT_SECONDS = 15.0
_RETRY_SECONDS = 0.5
_FRAGMENTED = {
    "movflags": "empty_moov+delay_moov+default_base_moof+skip_trailer",
    "frag_duration": "400000",  # Microseconds. A part need not begin at a keyframe, which may be many seconds away.
    "flush_packets": "1",
}
_ENCODING = {"preset": "ultrafast", "tune": "zerolatency", "crf": "20", "g": "50"}


class Capture:
    def __init__(
        self, source: Source, send: Send, stopping: threading.Event, *, patience: float, speed: float, start: float
    ) -> None:
        """A source that is lost for `patience` seconds has ended. A file plays at `speed`."""
        self._source, self._send, self._stopping = source, send, stopping
        self._patience, self._speed, self._reached = patience, speed, start
        self._heard_at: float | None = None
        self._zero = math.inf
        """The clock's time at the recording's start, judged by the footage that came most promptly."""
        self._take: _Take | None = None

    def run(self) -> None:
        """Until the source ends or `stopping` is set. Raises if it never gave any footage."""
        began, lost = time.monotonic(), SourceLost(f"{self._source} sent no video.")
        while True:
            try:
                self._connection()
            except SourceLost as error:
                if self._source.kind == "file":
                    raise
                lost = error
            finally:
                self._end_take()
            if self._source.kind == "file" or self._stopping.wait(_RETRY_SECONDS):
                return
            if self._heard_at is None and (
                self._source.kind == "device" or time.monotonic() - began > FIRST_CONTACT_SECONDS
            ):
                raise InputError(str(lost))
            if self._heard_at is not None and time.monotonic() - self._heard_at > self._patience:
                return

    def _connection(self) -> None:
        began, origin, offset = time.monotonic(), None, self._reached
        with closing(self._source.items()) as items:
            for item in items:
                if self._stopping.is_set():
                    return
                if item is None or item.pts is None or item.time_base is None:
                    self._end_take()
                    continue
                if self._take is None and isinstance(item, av.Packet) and not item.is_keyframe:
                    continue
                stamp = float(item.pts * item.time_base)
                if origin is None:
                    began, origin = time.monotonic(), stamp
                    offset, self._zero = max(offset, began - self._zero), math.inf
                if self._source.kind != "stream":
                    self._stopping.wait(began + (stamp - origin) / self._speed - time.monotonic())
                self._take = self._take or _Take(item, offset + stamp - origin, self._send)
                self._take.write(item)
                self._reached, self._heard_at = max(self._reached, offset + stamp - origin), time.monotonic()
                self._zero = min(self._zero, self._heard_at - self._reached)

    def _end_take(self) -> None:
        take, self._take = self._take, None
        if take:
            take.close()


class _Take:
    def __init__(self, first: av.Packet | av.VideoFrame, start: float, send: Send) -> None:
        self._send, self._start = send, start
        self._written, self._has_begun = _Written(), False
        self._file = av.open(self._written, "w", "mp4", container_options=_FRAGMENTED)
        self._origin = first.pts or 0
        self._writer: Any
        if isinstance(first, av.Packet):
            self._writer = Copier(cast(av.VideoStream, first.stream), self._file)
        else:
            self._writer = _Encoder(first, self._file)

    def write(self, item: av.Packet | av.VideoFrame) -> None:
        try:
            if (shown := (item.pts or 0) - self._origin) >= 0:  # Any other builds on frames from before the take.
                self._writer.write(item, shown)
        except av.FFmpegError as error:
            raise SourceLost(f"Cannot pass the video on: {error.strerror}.") from None
        self._flush()

    def close(self) -> None:
        with suppress(av.FFmpegError):
            self._file.close()
        self._flush()

    def _flush(self) -> None:
        if content := self._written.take():
            self._send(content, None if self._has_begun else self._start)
            self._has_begun = True


class _Encoder:
    """It holds no frame back."""

    def __init__(self, first: av.VideoFrame, file: av.container.OutputContainer) -> None:
        check_size(first.width, first.height)
        self._file, self._last = file, -1
        self._stream = file.add_stream("libx264", options=_ENCODING, time_base=TICK)
        self._stream.width, self._stream.height = max(2, first.width & ~1), max(2, first.height & ~1)

    def write(self, frame: av.VideoFrame, shown: int) -> None:
        frame.pts = self._last = max(round(shown * (frame.time_base or TICK) / TICK), self._last + 1)
        frame.time_base, frame.pict_type = TICK, av.video.frame.PictureType.NONE
        self._file.mux(self._stream.encode(frame))


class _Written(io.RawIOBase):
    def __init__(self) -> None:
        self._content = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        self._content += content
        return len(content)

    def take(self) -> bytes:
        content, self._content = bytes(self._content), bytearray()
        return content
