"""A CSV of intervals: `task`, `label`, `start` and `end`, with optional `video` and `present`."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from perception.datasets.as_evidence import Timeline, checked_span
from perception.datasets.dataset import IntervalDataset, flags_of
from perception.datasets.label_files import natural_order
from perception.datasets.plain.layout import EXCLUSIVE_TASKS, PlainLayout, task_name
from perception.datasets.plain.tables import ALIASES, holds_intervals, tables_in
from perception.datasets.row import Row
from perception.datasets.table import Table
from perception.evidence import Evidence


@dataclass(frozen=True, slots=True)
class _Interval:
    task: str
    label: str
    start: float
    end: float
    present: bool | None
    """None in a file without the column, which is taken to list every episode."""


class Intervals(PlainLayout, IntervalDataset):
    format = "intervals"

    def label_files(self) -> list[Path]:
        return [self.file] if self.file else [path for path in tables_in(self.root) if holds_intervals(path)]

    @cached_property
    def _by_video(self) -> dict[str, list[_Interval]]:
        videos: dict[str, list[_Interval]] = defaultdict(list)
        for path in self.label_files():
            table = Table(path, ["task", "label", "start", "end"], aliases=ALIASES)
            unnamed = self.video_of(path)
            for row in table:
                videos[row.text("video") if "video" in table.columns else unnamed].append(_interval(row))
        return videos

    @cached_property
    def _labels(self) -> dict[str, list[str]]:
        """A label that any video has was looked for in all of them."""
        labels: dict[str, set[str]] = defaultdict(set)
        for intervals in self._by_video.values():
            for interval in intervals:
                labels[interval.task].add(interval.label)
        return {task: sorted(names) for task, names in labels.items()}

    def videos(self) -> list[str]:
        return sorted(self._by_video, key=natural_order)

    def evidence(self, video: str) -> Evidence:
        intervals, timeline = self._by_video[video], Timeline()
        if complete := [interval for interval in intervals if interval.present is None]:
            extent = min(interval.start for interval in complete), max(interval.end for interval in complete)
            for task in sorted({interval.task for interval in complete} - set(EXCLUSIVE_TASKS)):
                timeline.state(task, flags_of(self._labels[task], []), *extent)
        for interval in intervals:
            present = interval.present is not False
            exclusive = present and interval.task in EXCLUSIVE_TASKS
            flags = flags_of(self._labels[interval.task], [interval.label]) if exclusive else {interval.label: present}
            timeline.state(interval.task, flags, interval.start, interval.end)
        return timeline.evidence()


def _interval(row: Row) -> _Interval:
    task, label = task_name(row.label("task")), row.label("label")
    start, end = row.seconds("start"), row.seconds("end")
    with row.blamed():
        checked_span(start, end)
    return _Interval(task, label, start, end, row.flag("present") if "present" in row.table.columns else None)
