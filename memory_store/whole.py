"""Whether a recording shows a whole operation, which a comparison needs."""

from math import ceil

from memory_store.timeline import Timeline
from perception.evidence import PHASE
from perception.spans import Spans

_COVERED = 0.9
_SHORTEST, _SHORTEST_WITHOUT_PHASES = 60, 600  # seconds


def is_whole(timeline: Timeline) -> bool:
    """Most of its procedure's phases occur, an early and a late one among them. Without phases, only length tells."""
    if not (lanes := timeline.lanes(PHASE)):
        return timeline.duration >= _SHORTEST_WITHOUT_PHASES
    covered = Spans(run for lane in lanes for run in lane.seen | lane.unsure) | timeline.spans(PHASE, "unusable")
    occur, third = [bool(lane.present or lane.leaning) for lane in lanes], ceil(len(lanes) / 3)
    has_its_phases = sum(occur) > max(len(lanes) / 2, 1) and any(occur[:third]) and any(occur[-third:])
    return has_its_phases and timeline.duration >= _SHORTEST and covered.duration >= _COVERED * timeline.duration
