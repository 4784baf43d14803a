"""A timeline as page, report and clip show it: tasks in reading order, with named and coloured lanes."""

from bisect import bisect_right
from collections.abc import Iterable

from pydantic import BaseModel, Field

from memory_store.corrections import STAGES
from memory_store.timeline import Lane, Timeline
from perception.evidence import DETECTION, EVENT, SEGMENTATION, TRIPLET
from perception.spans import Span, Spans
from skills.phrasing import spoken

PALETTE = ("#77AADD", "#EEDD88", "#44BB99", "#EE8866", "#99DDFF", "#FFAABB", "#BBCC33", "#DDDDDD", "#AAAA00")
"""Paul Tol's "light" scheme, made for colour-blind readers and dark text. A colour always comes with a name."""

_TITLES = dict(zip(STAGES, ("Phases", "Steps"), strict=True)) | {
    DETECTION: "Instruments",
    EVENT: "Events",
    TRIPLET: "Actions",
    SEGMENTATION: "Structures",
}


class LaneView(BaseModel):
    label: str
    name: str
    colour: str
    episodes: list[tuple[float, float, float | None]] = Field(description="Start, end and a model's highest score.")
    unknown: list[Span] = Field(description="Where the task was looked at, but not for this label.")
    corrected: list[Span]
    validated: bool


class TaskView(BaseModel):
    task: str
    title: str
    exclusive: bool = Field(description="It has one label at a time.")
    lanes: list[LaneView]
    unusable: list[Span]
    failed: list[Span]
    unanalysed: list[Span]


def task_views(timeline: Timeline) -> list[TaskView]:
    known = [task for task in _TITLES if task in timeline.labels]
    return [task_view(timeline, task) for task in known + sorted(set(timeline.labels) - set(known))]


def task_view(timeline: Timeline, task: str) -> TaskView:
    lanes = timeline.lanes(task)
    seen = union(lane.seen for lane in lanes)
    unknown = Spans.of(0, timeline.duration) - seen
    unusable = unknown & timeline.spans(task, "unusable")
    failed = (unknown - unusable) & timeline.spans(task, "failed")
    # Most of a hundred actions never occur in one case.
    shown = [(lane, colour(timeline, task, lane.label)) for lane in lanes if lane.present or task != TRIPLET]
    return TaskView(
        task=task,
        title=_TITLES.get(task, name(task)),
        exclusive=task in STAGES,
        lanes=[_lane_view(lane, shade, seen) for lane, shade in shown],
        unusable=list(unusable),
        failed=list(failed),
        unanalysed=list(unknown - unusable - failed),
    )


def colour(timeline: Timeline, task: str, label: str) -> str:
    """An instrument keeps its colour in its boxes, its masks and its actions."""
    instruments, first = timeline.labels.get(DETECTION, []), label.partition(",")[0]
    if task in (DETECTION, SEGMENTATION, TRIPLET) and first in instruments:
        return PALETTE[instruments.index(first) % len(PALETTE)]
    if task == SEGMENTATION:  # Structures start further on, so that few look like the instruments in front of them.
        structures = [each for each in timeline.labels[task] if each not in instruments]
        return PALETTE[(structures.index(label) + len(PALETTE) // 2) % len(PALETTE)]
    return PALETTE[timeline.labels[task].index(label) % len(PALETTE)]


def name(label: str) -> str:
    said = spoken(label)
    return said[:1].upper() + said[1:]


def union(sets: Iterable[Spans]) -> Spans:
    return Spans(run for spans in sets for run in spans)


def _lane_view(lane: Lane, shade: str, task_seen: Spans) -> LaneView:
    runs = list(lane.present)
    starts = [start for start, _ in runs]
    scores: dict[int, float] = {}
    for verdict in lane.verdicts:
        for finding in verdict.findings if verdict.source.kind == "pack" else ():
            for start, end in verdict.present.within(finding.start, finding.end):
                index = bisect_right(starts, (start + end) / 2) - 1
                scores[index] = max(scores.get(index, 0), round(finding.score, 2))
    return LaneView(
        label=lane.label,
        name=name(lane.label),
        colour=shade,
        episodes=[(*run, scores.get(index)) for index, run in enumerate(runs)],
        unknown=list(task_seen - lane.seen),
        corrected=list(union(verdict.seen for verdict in lane.verdicts if verdict.source.kind == "correction")),
        validated=all(verdict.label.validated for verdict in lane.verdicts if verdict.seen),
    )
