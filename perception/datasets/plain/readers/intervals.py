"""A table with a row for each episode: its start, its end, and a label or a column for each task."""

import re
from collections.abc import Iterator
from pathlib import Path

from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.readers.columns import LABEL_COLUMNS, Columns
from perception.datasets.plain.readers.tables import LabelTable, counts_frames, seconds
from perception.datasets.plain.statements import Interval
from perception.datasets.plain.tasks import KNOWN_TASKS, task_name
from perception.datasets.row import Row
from perception.datasets.table import Table

_GROUP_COLUMNS = ("category", "type", "tier", "kind")
"""Their values count as tasks only if they are the known ones."""


def read(folder: LabelFolder, files: list[tuple[Path, LabelTable]]) -> Iterator[Interval]:
    for _, source in files:
        table, rows = source.table, list(source.rows(folder))
        start = next((column for column in ("start", "time") if column in table.columns), None)
        labels = _Labels(folder, source, rows)
        if start is None or not labels.columns:
            problem = f"the header has no column for {'label, or for a task such as phase' if start else 'start'}."
            if "task" in table.columns:
                raise table.error(problem)
            source.refuse(folder, problem)
            continue
        end = next((column for column in ("end", "duration") if column in table.columns), None)
        video = next((column for column in ("video", "image") if column in table.columns), None)
        source.skip_columns(folder, {start, end or "", video or "", *labels.columns})
        in_frames, intervals = counts_frames(table, start), []
        if end and counts_frames(table, end) != in_frames:
            raise table.error(f"only one of {table.headings[start]} and {table.headings[end]} counts frames.")
        for row in rows:
            if not (row.get(start) or row.get(end or "")):
                source.skip(folder, row, "they have no times")
                continue
            first, last = _span(row, table, start, end)
            if not (named := labels.of(row)):
                source.skip(folder, row, "they have no label")
            intervals += [
                Interval(
                    file=table.path,
                    where=table.sheet.where(row.line),
                    videos=(row.text(video),) if video else source.videos,
                    typed=row.get("end") or row.get(start),
                    task=task,
                    label=label,
                    start=first,
                    end=last,
                    in_frames=in_frames,
                    present=present,
                )
                for task, label, present in named
                if not folder.skips(label)
            ]
        if in_frames and end == "end":
            _include_last_frames(folder, source, intervals)
        elif _look_like_minutes([row.get(column) for row in rows for column in (start, "end")], table.headings[start]):
            note = "Times such as 5.30 in {} are seconds. If they are minutes and seconds, head them `start (mm:ss)`."
            folder.notes.add(note, source.name)
        yield from intervals


class _Labels:
    """A row's tasks and labels, and whether each is present if the table says so."""

    def __init__(self, folder: LabelFolder, source: LabelTable, rows: list[Row]) -> None:
        self._folder, table = folder, source.table
        self._present = "present" in table.columns
        self._label = next((column for column in LABEL_COLUMNS if column in table.columns), None)
        self._group = next((column for column in _GROUP_COLUMNS if column in table.columns), "")
        named_for_tasks = any(task_name(heading) in KNOWN_TASKS for heading in table.headings.values())
        if not self._label and not named_for_tasks:
            self._label = next((column for column in ("name", "description", "task") if column in table.columns), None)
        self._has_task = "task" in table.columns and self._label not in (None, "task")
        self._wide = (
            Columns(folder, source, rows) if not self._has_task and (named_for_tasks or not self._label) else None
        )
        words = re.findall(r"[^\W_]+", f"{table.sheet.name or ''} {table.path.stem}")
        self._titled = next((word for word in words if task_name(word) in KNOWN_TASKS), "")
        if self._wide is None:
            self.columns = {self._label or "", "task" if self._has_task else self._group, "present"}
        else:
            self.columns = {*self._wide.lists, *self._wide.flags, "present"} if self._wide else set()
        if self._label == "task" and all(task_name(row.get("task")) in KNOWN_TASKS for row in rows):
            self.columns = set()

    def of(self, row: Row) -> list[tuple[str, str, bool | None]]:
        present = row.flag("present") if self._present else None
        if wide := self._wide:
            listed = [(*named, present) for column in wide.lists for named in wide.named(row, column)]
            return [*listed, *((*flag, row.flag(column)) for column, flag in wide.flags.items() if row.get(column))]
        with row.blamed():
            text = row.text(self._label or "label")
            if self._has_task:
                return [(task_name(row.label("task")), self._folder.label(text), present)]
            return [(*self._folder.classify(text, row.get(self._group) or self._titled), present)]


def _span(row: Row, table: Table, start: str, end: str | None) -> tuple[float, float | None]:
    def value(column: str) -> float:
        return row.integer(column) if counts_frames(table, column) else seconds(row, table, column)

    first = value(start)
    if not end or not row.get(end):
        return first, None
    return first, value(end) + (first if end == "duration" else 0)


def _include_last_frames(folder: LabelFolder, source: LabelTable, intervals: list[Interval]) -> None:
    """Where one row ends at frame 99 and the next starts at 100, each includes its last frame."""
    starts = {(each.videos, each.start) for each in intervals}
    ends = {(each.videos, each.end) for each in intervals if each.end is not None and each.end != each.start}
    if starts.isdisjoint(ends) and any((videos, end + 1) in starts for videos, end in ends):
        folder.notes.add("The rows of {} include their last frames.", source.name)
        for each in intervals:
            each.end = None if each.end is None else each.end + 1


def _look_like_minutes(texts: list[str], heading: str) -> bool:
    fractions = {text for text in texts if text and not text.isdecimal()}
    dotted = all(re.fullmatch(r"\d{1,3}[.,][0-5]\d", text) for text in fractions)
    return len(fractions) > 1 and dotted and heading.isalpha()
