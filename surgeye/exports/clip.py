"""A clip to share. It has no sound or metadata, and shows only frames that a model took for the surgical field."""

import math
from typing import IO

import numpy as np

from memory_store.corrections import STAGES
from memory_store.timeline import Timeline
from perception.errors import InputError
from perception.spans import Spans, clock
from perception.stage import Image
from surgeye.exports.lanes import union
from surgeye.exports.overlay import Overlay
from surgeye.exports.video import write_video
from surgeye.service import Service

CAUTION = "This is not certified de-identification: watch the clip before you share it."


def clip_name(case_id: str, start: float, end: float) -> str:
    return f"surgeye-{case_id}-{math.floor(start)}s-{math.ceil(end)}s.mp4"


def write_clip(
    service: Service, case_id: str, file: IO[bytes], start: float, end: float, *, overlays: bool = False
) -> None:
    recording = service.recording(case_id)
    if not 0 <= start < min(end, recording.duration):
        raise InputError(
            f"A clip must start before it ends, and before the recording does ({clock(recording.duration)})."
        )
    end = min(end, recording.duration)
    provider = service.provider(case_id, wait=True)
    provider.ensure([task for task in service.timeline(case_id).labels if task not in STAGES], start, end)
    timeline = service.timeline(case_id)
    hidden = _hidden(service, timeline)
    overlay = Overlay(service.store, timeline) if overlays else None

    def edit(time: float, image: Image) -> Image:
        if time in hidden:
            return np.zeros_like(image)
        return overlay.draw(time, image) if overlay else image

    write_video(recording, file, start, end, edit)


def _hidden(service: Service, timeline: Timeline) -> Spans:
    """Whatever no pack passed as usable. Imported labels run on outside the body, so they vouch for nothing."""
    packs = [source for source in timeline.sources if source.kind == "pack"]
    checked = union(service.store.sources.interpreted(pack, task) for pack in packs for task in pack.labels)
    unusable = union(timeline.spans(task, "unusable") for task in timeline.labels)
    # The scope left the body at some moment after the last good sample.
    step = max(1.0, 1 / service.settings.fps) - 0.01
    return Spans((start - step, end) for start, end in (Spans.of(0, timeline.duration) - checked) | unusable)
