"""A timeline as page, report and clip show it: tasks in reading order, with named and coloured lanes."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from pydantic import BaseModel, Field

from memory_store.lanes import Lane
from memory_store.timeline import STAGES, Timeline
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

Scored = tuple[float, float, float | None]
Rivals = tuple[float, float, list[str]]


class LaneView(BaseModel):
    label: str
    name: str
    colour: str
    episodes: list[Scored] = Field(description="Where it is present: start, end and a model's highest score.")
    unsure: list[Scored] = Field(description="Where a model neither asserts it nor rules it out.")
    unknown: list[Span] = Field(description="Where the task was looked at, but nothing is known of this label.")
    corrected: list[Span] = Field(description="Where a correction adds it or takes it away.")
    reviewed: list[Span] = Field(description="Where a correction decides, even if that changes nothing.")
    validated: bool = Field(description="False if its model is too unreliable to ever assert it.")


class TaskView(BaseModel):
    task: str
    title: str
    exclusive: bool = Field(description="It has one label at a time.")
    lanes: list[LaneView]
    rivals: list[Rivals] = Field(description="If it is exclusive: each unsure stretch, with the labels that it may be.")
    unusable: list[Span]
    failed: list[Span]
    unanalysed: list[Span]


def task_views(timeline: Timeline) -> list[TaskView]:
    return [task_view(timeline, task) for task in in_reading_order(timeline.labels)]


def in_reading_order(tasks: Collection[str]) -> list[str]:
    return [task for task in _TITLES if task in tasks] + sorted(set(tasks) - set(_TITLES))


def task_title(task: str) -> str:
    return _TITLES.get(task, name(task))


def task_view(timeline: Timeline, task: str, whole: Timeline | None = None) -> TaskView:
    """A timeline of only some sources takes its colours from the `whole` one."""
    lanes = timeline.lanes(task)
    looked = union(lane.seen | lane.unsure for lane in lanes)
    if task not in STAGES:  # A model has looked even where it can rule none of its labels out.
        looked |= timeline.spans(task, "seen")
    unknown = Spans.of(0, timeline.duration) - looked
    unusable = unknown & timeline.spans(task, "unusable")
    failed = (unknown - unusable) & timeline.spans(task, "failed")
    # Most of a hundred actions never occur in one case.
    shown = [lane for lane in lanes if lane.present or lane.unsure or lane.edited or task != TRIPLET]
    return TaskView(
        task=task,
        title=task_title(task),
        exclusive=task in STAGES,
        lanes=[_lane_view(lane, colour(whole or timeline, task, lane.label), looked) for lane in shown],
        rivals=rivals(lanes) if task in STAGES else [],
        unusable=list(unusable),
        failed=list(failed),
        unanalysed=list(unknown - unusable - failed),
    )


def rivals(lanes: Sequence[Lane]) -> list[Rivals]:
    """The time in which no phase is asserted and some are unsure, cut wherever those change."""
    settled = union(lane.present for lane in lanes)
    unsure = {lane.label: lane.unsure - settled for lane in lanes}
    edges = sorted({time for spans in unsure.values() for run in spans for time in run})
    pieces = ((*run, [label for label, spans in unsure.items() if spans.within(*run)]) for run in pairwise(edges))
    return [(start, end, labels) for start, end, labels in pieces if labels]


def unsure_between(labels: Iterable[str]) -> str:
    return f"Unsure: {' or '.join(map(spoken, labels))}"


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


def _lane_view(lane: Lane, shade: str, looked: Spans) -> LaneView:
    return LaneView(
        label=lane.label,
        name=name(lane.label),
        colour=shade,
        episodes=_scored(lane, unsure=False),
        unsure=_scored(lane, unsure=True),
        unknown=list(looked - lane.seen - lane.unsure),
        corrected=list(lane.edited),
        reviewed=list(lane.reviewed),
        validated=all(verdict.label.validated for verdict in lane.verdicts if verdict.seen or verdict.unsure),
    )


def _scored(lane: Lane, *, unsure: bool) -> list[Scored]:
    runs = list(lane.unsure if unsure else lane.present)
    starts = [start for start, _ in runs]
    scores: dict[int, float] = {}
    for verdict in lane.verdicts:
        own = verdict.unsure if unsure else verdict.present
        for finding in verdict.findings if verdict.source.kind == "pack" else ():
            for start, end in own.within(finding.start, finding.end):
                index = bisect_right(starts, (start + end) / 2) - 1
                scores[index] = max(scores.get(index, 0), round(finding.score, 2))
    return [(*run, scores.get(index)) for index, run in enumerate(runs)]
