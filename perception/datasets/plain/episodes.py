"""An operation's intervals as evidence."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence

from perception.datasets.as_evidence import Timeline
from perception.datasets.dataset import flags_of
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.footage import Footage
from perception.datasets.plain.operations import Operation
from perception.datasets.plain.statements import Interval
from perception.datasets.plain.tasks import EXCLUSIVE_TASKS
from perception.evidence import Evidence
from perception.spans import clock

_TOUCHING = 0.05
"""Seconds. Tools end one phase a millisecond or a frame away from the start of the next."""


def close_intervals(folder: LabelFolder, operation: Operation, footage: Footage | None) -> None:
    """Give every interval an end, and refuse two phases at one moment."""
    for interval in operation.intervals:
        if interval.end in (None, interval.start) and not _excludes(interval):
            interval.start = float(math.floor(interval.start))
            interval.end = interval.start + 1
            folder.notes.add("Events without a length cover their second: {}.", interval.label)
    last = max((interval.end or interval.start + 1 for interval in operation.intervals), default=0)
    for task in EXCLUSIVE_TASKS:
        phases = [each for each in operation.intervals if each.task == task and _excludes(each)]
        empty = [each for each in phases if each.end == each.start]
        folder.notes.add("Skipped, as they last no time: {}.", *(f"{each.file.name} {each.where}" for each in empty))
        phases = sorted((each for each in phases if each.end != each.start), key=lambda each: each.start)
        starts = [each.start for each in phases]
        for phase in (each for each in phases if each.end is None):
            if (following := bisect_right(starts, phase.start)) < len(starts):
                phase.end, until = starts[following], "the next starts"
            elif footage and footage.duration > phase.start:
                phase.end, until = footage.duration, "the footage ends"
            else:
                phase.end, until = last, "the last label, or for a second"
            folder.notes.add(f"Without an end, these last until {until}: {{}}.", phase.label)
        _keep_apart(phases)
        for still in (each for each in operation.stills if each.time is not None and task in each.labels):
            time = still.time or 0.0
            around = phases[bisect_right(starts, time) - 1] if starts and time >= starts[0] else None
            named = [label for label, present in still.labels[task].items() if present]
            if around and time < _end(around) and named not in ([], [around.label]):
                other = f"{around.label} ({around.beside(still)})"
                raise still.error(f"the {task} at {clock(time)} is both {named[0]} and {other}.")


def _keep_apart(phases: Sequence[Interval]) -> None:
    """`phases` are in the order of their starts."""
    latest = None
    for phase in phases:
        if latest and latest.label != phase.label:
            overlap = _end(latest) - phase.start
            if abs(overlap) <= _TOUCHING and latest.start < phase.start and (overlap > 0 or latest.present is None):
                latest.end = phase.start
            elif overlap > 0:
                span = f"from {phase.start:g} s to {min(_end(latest), _end(phase)):g} s"
                other = f"{latest.label} ({latest.beside(phase)})"
                raise phase.error(f"{phase.label} overlaps {other} {span}, but a moment has only one {phase.task}.")
        if latest is None or _end(phase) > _end(latest):
            latest = phase


def interval_evidence(intervals: Sequence[Interval], labels: Mapping[str, Sequence[str]]) -> Evidence:
    """`labels` are the whole dataset's, by task: a label that any video has was looked for in all of them."""
    timeline = Timeline()
    if complete := [interval for interval in intervals if interval.present is None]:
        extent = min(interval.start for interval in complete), max(map(_end, complete))
        for task in sorted({interval.task for interval in complete} - set(EXCLUSIVE_TASKS)):
            timeline.state(task, flags_of(labels[task], []), *extent)
    for interval in intervals:
        own = {interval.label: interval.present is not False}
        flags = flags_of(labels[interval.task], own) if _excludes(interval) else own
        timeline.state(interval.task, flags, interval.start, _end(interval))
    return timeline.evidence()


def _excludes(interval: Interval) -> bool:
    return interval.task in EXCLUSIVE_TASKS and interval.present is not False


def _end(interval: Interval) -> float:
    return interval.start if interval.end is None else interval.end
