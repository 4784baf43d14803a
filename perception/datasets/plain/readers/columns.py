"""Columns that hold labels: lists under a task's name, and flags."""

import re
from collections import defaultdict

from perception.datasets.cholec80 import INSTRUMENTS
from perception.datasets.dataset import flags_of
from perception.datasets.label_files import entry
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.readers.tables import LabelTable
from perception.datasets.plain.tasks import EXCLUSIVE_TASKS, KNOWN_TASKS, task_name
from perception.datasets.row import NUMBER, Row, as_flag
from perception.datasets.sample import Flags
from perception.evidence import DETECTION, EVENT, TRIPLET
from perception.vocabulary import canonical, phrases

LABEL_COLUMNS = ("label", "labels", "class", "behavior", "behaviour", "activity", "action", "annotation")
"""Headings that name no task."""
_PLACING = frozenset({"video", "image", "time", "frame", "start", "end", "duration", "present"})
_BOOKKEEPING = re.compile(
    r"(.*_)?(id|index|no|nr|number|split|fold|rater|annotator|observer|reviewer|coder|surgeon|version|round|pass|"
    r"checked|reviewed|verified|done|valid|confidence|score)"
)


class Columns:
    """An empty cell states nothing."""

    def __init__(self, folder: LabelFolder, source: LabelTable, rows: list[Row]) -> None:
        self._folder, table = folder, source.table
        self.flags: dict[str, tuple[str, str]] = {}
        self.lists: dict[str, dict[str, list[str]]] = {}
        """For each column, all of its labels by task."""
        self._cells: dict[tuple[str, str], list[tuple[str, str]]] = {}
        constant: dict[str, tuple[str, str]] = {}
        for column, heading in table.headings.items():
            if column in _PLACING or folder.skips(heading):
                continue
            task, _, label = heading.partition(":")
            values = [text for row in rows if (text := row.get(column))]
            with entry(table.path, table.sheet.where(table.header_line)):
                if canonical(label) and (task_name(task) in KNOWN_TASKS or _are_flags(values)):
                    self.flags[column] = task_name(folder.label(task)), folder.label(label)
                elif task_name(heading) in KNOWN_TASKS or column in LABEL_COLUMNS:
                    self.lists[column] = defaultdict(list)
                    for task, label in sorted({named for row in rows for named in self.named(row, column)}):
                        self.lists[column][task].append(label)
                elif _are_flags(values) and not _BOOKKEEPING.fullmatch(column):
                    label = folder.label(heading)
                    is_constant = all(map(as_flag, values)) and label not in phrases("synonyms")
                    (constant if is_constant else self.flags)[column] = self._task_of(label), label
        if not (self.flags or self.lists):
            self.flags = constant
        elif constant:
            note = f"Columns of {source.name} that never vary are not labels, unless headed as event:NAME: {{}}."
            folder.notes.add(note, *(table.headings[column] for column in constant))
        self.flags = {column: flag for column, flag in self.flags.items() if not folder.skips(flag[1])}

    def __bool__(self) -> bool:
        return bool(self.flags or self.lists)

    def labels(self, row: Row) -> dict[str, Flags]:
        labels: dict[str, dict[str, bool]] = defaultdict(dict)
        for column, tasks in self.lists.items():
            named = self.named(row, column)
            for task, names in tasks.items() if row.get(column) else ():
                flags = flags_of(names, (label for of, label in named if of == task))
                labels[task] |= {label: present or labels[task].get(label, False) for label, present in flags.items()}
        for column, (task, label) in self.flags.items():
            if row.get(column):
                labels[task][label] = row.flag(column)
        return dict(labels)

    def named(self, row: Row, column: str) -> list[tuple[str, str]]:
        """The tasks and labels that a cell lists."""
        if (key := (column, row.get(column))) not in self._cells:
            commas = "" if task_name(column) in (TRIPLET, *EXCLUSIVE_TASKS) else r"|,(?!\d)"
            plus = "" if task_name(column) in EXCLUSIVE_TASKS else r"|\+(?=\s*[^\W\d])"
            parts = (part for part in re.split(rf"[;|]{plus}{commas}", key[1]) if canonical(part) not in ("", "none"))
            with row.blamed():
                named = [self._folder.classify(part.strip(), column) for part in parts]
            self._cells[key] = [(task, label) for task, label in named if not self._folder.skips(label)]
        return self._cells[key]

    def _task_of(self, label: str) -> str:
        listed = (task for task, labels in self._folder.options.tasks.items() if label in map(canonical, labels))
        return task_name(next(listed, DETECTION if label in INSTRUMENTS else EVENT))


def _are_flags(values: list[str]) -> bool:
    """A slip among flags is an error in its row, while a count or a note that happens to be 1 makes no flag."""
    others = [text for text in values if as_flag(text) is None]
    return len(others) * 2 < len(values) and not any(map(NUMBER.fullmatch, others))
