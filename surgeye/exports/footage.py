"""The only way for pixels into an export: nothing else of the recording, and only what a model took for the field."""

from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from typing import IO

import cv2
import numpy as np

from memory_store.timeline import STAGES
from perception.spans import Spans
from perception.stage import Image
from surgeye.exports.lanes import union
from surgeye.exports.provenance import provenance
from surgeye.exports.video import Edit, Shown, pictures, video_size, write_video
from surgeye.exports.watch import Watch
from surgeye.service import Service


class Footage:
    """A span of a case's recording, which is analysed first if it has not been."""

    def __init__(self, service: Service, case_id: str, start: float, end: float, watch: Watch) -> None:
        self._recording, self._start, self._end, self._watch = service.recording(case_id), start, end, watch
        provider = service.provider(case_id, watch.deadline, wait=True)
        provider.ensure([task for task in service.timeline(case_id).labels if task not in STAGES], start, end)
        self.hidden = _hidden(service, case_id)
        self.size = video_size(self._recording)
        self._made_by = str(provenance(service.store, case_id))

    def write(self, file: IO[bytes], draw: Edit | None = None) -> None:
        write_video(self._recording, file, self._start, self._end, partial(self._edit, draw), self._made_by)

    def pictures(self, size: tuple[int, int], draw: Edit | None = None) -> Generator[Shown, None, None]:
        """What `write` would show, for a video that holds more than this span."""
        return pictures(self._recording, self._start, self._end, partial(self._edit, draw), size)

    def stills(self, times: Sequence[float]) -> Generator[tuple[float, Image], None, None]:
        """The picture that is shown at each of these times, which are in order."""
        waiting = deque(times)
        rate = 1000 if any(time % 1 for time in times) else 1
        with closing(self._recording.pictures(rate, times[0], times[-1] + 1)) as shown:
            for picture in shown:
                # A time may have been rounded to just before its frame.
                while waiting and (waiting[0] + 0.002 < picture.end or picture.end >= self._recording.duration):
                    time = waiting.popleft()
                    yield time, self._edit(None, time, self._sized(picture.image))

    def _edit(self, draw: Edit | None, time: float, image: Image) -> Image:
        self._watch.check()
        if time in self.hidden:
            return np.zeros_like(image)
        return draw(time, image) if draw else image

    def _sized(self, image: Image | None) -> Image:
        return cv2.resize(np.zeros((1, 1, 3), np.uint8) if image is None else image, self.size)


def _hidden(service: Service, case_id: str) -> Spans:
    """Whatever no pack passed as usable. Imported labels run on outside the body, so they vouch for nothing."""
    timeline = service.timeline(case_id)
    packs = [source for source in timeline.sources if source.kind == "pack"]
    checked = union(service.store.sources.interpreted(pack, task) for pack in packs for task in pack.labels)
    unusable = union(timeline.spans(task, "unusable") for task in timeline.labels)
    # The scope left the body at some moment after the last good sample.
    step = max(1.0, 1 / service.settings.fps) - 0.01
    return Spans((start - step, end) for start, end in (Spans.of(0, timeline.duration) - checked) | unusable)
