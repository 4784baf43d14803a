"""A CSV with a row per frame, and a column per label or per task."""

import re
from collections import defaultdict
from pathlib import Path

from perception.datasets.as_evidence import checked_span
from perception.datasets.cholec80 import INSTRUMENTS
from perception.datasets.dataset import flags_of
from perception.datasets.label_files import entry, existing, malformed
from perception.datasets.names import label_name
from perception.datasets.plain.layout import EXCLUSIVE_TASKS, KNOWN_TASKS, FrameLayout, task_name
from perception.datasets.plain.tables import ALIASES, FRAME_KEYS, has_column, holds_frames, tables_in
from perception.datasets.row import Row, is_flag
from perception.datasets.sample import Flags, Sample
from perception.datasets.table import Table
from perception.evidence import DETECTION, EVENT, TRIPLET
from perception.vocabulary import canonical

_NOT_LABELS = {*FRAME_KEYS, "video", "id", "index", "split", "fold"}


class Frames(FrameLayout):
    format = "frames"

    def label_files(self) -> list[Path]:
        return [self.file] if self.file else [path for path in tables_in(self.root) if holds_frames(path)]

    def _read(self) -> list[Sample]:
        return [sample for path in self.label_files() for sample in self._read_file(path)]

    def _read_file(self, path: Path) -> list[Sample]:
        table = Table(path, [next((key for key in FRAME_KEYS if has_column(path, key)), "time")], aliases=ALIASES)
        rows = list(table)
        columns = _Columns(table, rows)
        unnamed = self.video_of(path)
        footage: dict[str, Path | None] = {}
        samples = []
        for row in rows:
            video, time, image = unnamed, None, None
            if "image" in table.columns:
                name = Path(row.text("image").replace("\\", "/"))
                (video, time), image = (
                    self.place(name),
                    existing(self.root / name) or existing(self.root / "images" / name),
                )
            if "video" in table.columns:
                video = row.text("video")
            if "time" in table.columns:
                time = row.seconds("time")
            elif "frame" in table.columns:
                time = row.integer("frame") / self.options.fps
            if time is not None:
                with row.blamed():
                    checked_span(time, time + 1)
            if video not in footage:
                footage[video] = self.footage(video)
            shown = footage[video] if time is not None else None
            samples.append(self._sample(video, time=time, image=image, labels=columns.labels(row), footage=shown))
        return samples


class _Columns:
    """What each column labels. An empty cell states nothing."""

    def __init__(self, table: Table, rows: list[Row]) -> None:
        self._flags: dict[str, tuple[str, str]] = {}
        self._lists: dict[str, tuple[str, list[str]]] = {}
        for column, heading in table.headings.items():
            if column in _NOT_LABELS:
                continue
            task, colon, label = heading.partition(":")
            if colon:
                with entry(table.path, f"line {table.header_line}"):
                    self._flags[column] = task_name(label_name(task)), label_name(label)
            elif task_name(heading) in KNOWN_TASKS:
                self._lists[column] = task_name(heading), sorted({name for row in rows for name in _names(row, column)})
            elif any(is_flag(row.get(column)) for row in rows):
                self._flags[column] = DETECTION if canonical(heading) in INSTRUMENTS else EVENT, label_name(heading)
        if not (self._flags or self._lists):
            raise malformed(table.path, table.header_line, "no column holds labels, such as phase or event:bleeding.")

    def labels(self, row: Row) -> dict[str, Flags]:
        labels: dict[str, dict[str, bool]] = defaultdict(dict)
        for column, (task, names) in self._lists.items():
            if row.get(column):
                labels[task] |= flags_of(names, _names(row, column))
        for column, (task, label) in self._flags.items():
            if row.get(column):
                labels[task][label] = row.flag(column)
        return dict(labels)


def _names(row: Row, column: str) -> list[str]:
    separators = r"[;|+]" if task_name(column) in (TRIPLET, *EXCLUSIVE_TASKS) else r"[;|+,]"
    with row.blamed():
        return [
            label_name(part) for part in re.split(separators, row.get(column)) if canonical(part) not in ("", "none")
        ]
