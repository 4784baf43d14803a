"""A clip to share."""

import math
import threading
from typing import IO

from perception.errors import InputError
from perception.spans import clock
from surgeye.exports.footage import Footage
from surgeye.exports.overlay import Overlay
from surgeye.exports.watch import Watch
from surgeye.service import Service

CAUTION = "This is not certified de-identification: watch the footage before you share it."


def clip_name(case_id: str, start: float, end: float) -> str:
    return f"surgeye-{case_id}-{math.floor(start)}s-{math.ceil(end)}s.mp4"


def write_clip(
    service: Service,
    case_id: str,
    file: IO[bytes],
    start: float,
    end: float,
    *,
    overlays: bool = False,
    abandoned: threading.Event | None = None,
) -> None:
    duration, watch = service.case(case_id).duration, Watch(service, case_id, abandoned)
    if not 0 <= start < min(end, duration):
        raise InputError(f"A clip must start before it ends, and before the recording does ({clock(duration)}).")
    footage = Footage(service, case_id, start, min(end, duration), watch)
    footage.write(file, Overlay(service.store, service.timeline(case_id)).draw if overlays else None)
    watch.confirm()
