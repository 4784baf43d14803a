"""A clip to share."""

import math
import threading
from typing import IO

from memory_store.cases import Case
from memory_store.timeline import Timeline
from perception.errors import InputError
from perception.spans import Spans, clock
from skills.phrasing import length, listed
from surgeye.exports.footage import Footage
from surgeye.exports.lanes import union
from surgeye.exports.overlay import Overlay
from surgeye.exports.watch import Watch
from surgeye.service import Service

CAUTION = "This is not certified de-identification: watch the footage before you share it."
_LISTED = 12


def clip_name(case: Case, start: float, end: float) -> str:
    return f"surgeye-{case.id}-{math.floor(start)}s-{math.ceil(min(end, case.duration))}s.mp4"


def check_span(case: Case, start: float, end: float) -> None:
    if not 0 <= start < min(end, case.duration):
        raise InputError(f"A clip must start before it ends, and before the recording does ({clock(case.duration)}).")


def write_clip(
    service: Service,
    case_id: str,
    file: IO[bytes],
    start: float,
    end: float,
    *,
    overlays: bool = False,
    abandoned: threading.Event | None = None,
) -> list[str]:
    """Gives a sentence on each way in which the clip is not what was asked for."""
    case, watch = service.case(case_id), Watch(service, case_id, abandoned)
    check_span(case, start, end)
    duration = case.duration
    footage = Footage(service, case_id, start, min(end, duration), watch)
    timeline, window = service.timeline(case_id), Spans.of(start, min(end, duration))
    footage.write(file, Overlay(service.store, timeline, window).draw if overlays else None)
    watch.confirm()
    cut = f"The recording ends at {clock(duration)}, so the clip stops there and lasts {length(window.duration)}."
    return [cut] * (end > duration + 0.01) + _blanked(timeline, footage.hidden, window)


def _blanked(timeline: Timeline, hidden: Spans, window: Spans) -> list[str]:
    unusable = union(timeline.spans(task, "unusable") for task in timeline.labels)
    rejected = Spans(run for run in hidden if unusable.within(*run))
    reasons = {
        "the model could not make out the surgical field, as in smoke or outside the body": rejected,
        "those frames could not be analysed, and might show the room": hidden - rejected,
    }
    notes = []
    for reason, spans in reasons.items():
        if black := spans & window:
            times = listed([f"from {clock(start)} to {clock(end)}" for start, end in black], limit=_LISTED)
            notes.append(f"The clip is black for {length(black.duration)}, {times} of the recording, because {reason}.")
    return notes
