"""The only way for pixels into an export: without sound or metadata, and only what a model took for the field."""

from typing import IO

import numpy as np

from memory_store.corrections import STAGES
from perception.spans import Spans
from perception.stage import Image
from surgeye.exports.lanes import union
from surgeye.exports.video import Edit, write_video
from surgeye.exports.watch import Watch
from surgeye.service import Service


class Footage:
    """A span of a case's recording, which is analysed first if it has not been."""

    def __init__(self, service: Service, case_id: str, start: float, end: float, watch: Watch) -> None:
        self._recording, self._start, self._end, self._watch = service.recording(case_id), start, end, watch
        provider = service.provider(case_id, watch.deadline, wait=True)
        provider.ensure([task for task in service.timeline(case_id).labels if task not in STAGES], start, end)
        self.hidden = _hidden(service, case_id)

    def write(self, file: IO[bytes], draw: Edit | None = None) -> None:
        def edit(time: float, image: Image) -> Image:
            self._watch.check()
            if time in self.hidden:
                return np.zeros_like(image)
            return draw(time, image) if draw else image

        write_video(self._recording, file, self._start, self._end, edit)


def _hidden(service: Service, case_id: str) -> Spans:
    """Whatever no pack passed as usable. Imported labels run on outside the body, so they vouch for nothing."""
    timeline = service.timeline(case_id)
    packs = [source for source in timeline.sources if source.kind == "pack"]
    checked = union(service.store.sources.interpreted(pack, task) for pack in packs for task in pack.labels)
    unusable = union(timeline.spans(task, "unusable") for task in timeline.labels)
    # The scope left the body at some moment after the last good sample.
    step = max(1.0, 1 / service.settings.fps) - 0.01
    return Spans((start - step, end) for start, end in (Spans.of(0, timeline.duration) - checked) | unusable)
