"""What labels need to know of a recording: its length, its shape and when each frame is shown."""

from functools import cached_property
from pathlib import Path

import av

from perception.errors import InputError
from perception.media import Recording
from perception.media.container import open_container


class Footage:
    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def recording(self) -> Recording:
        return Recording.open([self.path])

    @property
    def duration(self) -> float:
        return self.recording.duration

    @cached_property
    def _timing(self) -> tuple[float, list[float]]:
        """The frame rate, and each frame's time unless the header shows that the rate is steady."""
        try:
            with open_container(lambda: self.path.open("rb"), None, None) as container:
                stream, rate = container.stream, 1 / container.frame_time
                if stream.frames and stream.average_rate == stream.guessed_rate:
                    return rate, []
                shown = (packet for packet in container.packets() if packet.size and not packet.is_discard)
                times = sorted(map(container.time, shown))
        except (InputError, av.FFmpegError) as error:
            raise InputError(f"Cannot read the frame rate of {self.path}: {error}.") from error
        return rate, [time - times[0] for time in times]

    @property
    def rate(self) -> float:
        return self._timing[0]

    def time_of(self, frame: float) -> float:
        rate, times = self._timing
        if not times:
            return frame / rate
        nearest = min(int(frame), len(times) - 1)
        return times[nearest] + (frame - nearest) / rate
