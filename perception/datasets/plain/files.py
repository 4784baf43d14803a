"""A folder of label files as its readers see it: its files, its settings and the notes on reading it."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from perception.datasets.cholec80 import INSTRUMENTS, PHASES
from perception.datasets.label_files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, natural_order
from perception.datasets.names import label_name
from perception.datasets.notes import Notes
from perception.datasets.plain.options import Given, Options, read_options
from perception.datasets.plain.paths import SUBSETS, folded
from perception.datasets.plain.tasks import KNOWN_TASKS, task_name
from perception.evidence import DETECTION, EVENT, PHASE, TRIPLET
from perception.vocabulary import canonical, snake_case

CONTACT_SHEET = "contact-sheet.png"
MASK_FOLDERS = frozenset({"masks", "segmentationclass"})
_BY_PICTURE = frozenset({"images", "frames", "jpegimages", "labels", "annotations", "obj_train_data", *MASK_FOLDERS})
"""Folders whose subfolders are part of the same layout."""
_BESIDE = re.compile(rf"videos?|obj_\w+_data|({'|'.join(SUBSETS)})(20\d\d)?")
_UNREAD_FOLDERS = frozenset({"__macosx", "imagesets", "segmentationobject"})
_UNREAD_FILES = frozenset({"thumbs.db", "desktop.ini", "dataset.toml", "splits.csv", CONTACT_SHEET})


class LabelFolder:
    """`path` is the folder, or the one label file in it that is to be read."""

    def __init__(self, path: Path, given: Given) -> None:
        self.file = path if path.is_file() else None
        self.root = path.parent if self.file else path
        if self.file and folded(self.root.name) == "annotations":
            self.root = self.root.parent
        self.given = given
        self.notes = Notes()
        self._labels: dict[str, str] = {}
        self._skips_used: set[str] = set()

    @cached_property
    def options(self) -> Options:
        return read_options([self.file.parent, self.root] if self.file else [self.root], self.given)

    @cached_property
    def files(self) -> list[Path]:
        """Around a single label file, only those that could belong to it, as it may lie in a home folder."""
        found, seen = [], set()
        for top, folders, names in os.walk(self.root, followlinks=True):
            folder = Path(top)
            seen.add(folder.resolve())
            folders[:] = [
                name
                for name in sorted(folders)
                if not (name.startswith(".") or folded(name) in _UNREAD_FOLDERS or (folder / name).resolve() in seen)
                and (not self.file or self.is_near(folder / name))
            ]
            kept = (name for name in names if not name.startswith((".", "~$")) and folded(name) not in _UNREAD_FILES)
            found += [folder / name for name in kept]
        return sorted(found, key=natural_order)

    @cached_property
    def recordings(self) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in VIDEO_SUFFIXES]

    @cached_property
    def pictures(self) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in IMAGE_SUFFIXES and not self.is_mask(path)]

    @cached_property
    def picture_names(self) -> set[str]:
        """Folded, and without their file types."""
        return {folded(path.stem) for path in self.pictures}

    def is_mask(self, path: Path) -> bool:
        inside = path.parts[len(self.root.parts) : -1]
        return path.suffix.lower() in IMAGE_SUFFIXES and not MASK_FOLDERS.isdisjoint(map(str.lower, inside))

    def is_near(self, folder: Path) -> bool:
        """Whether a subfolder is a part of the root's own layout, as `train/labels` is."""
        for name in self.relative(folder).parts:
            if folded(name) in _BY_PICTURE:
                return True
            if not _BESIDE.fullmatch(folded(name)):
                return False
        return True

    def relative(self, path: Path) -> PurePosixPath:
        return PurePosixPath(*path.parts[len(self.root.parts) :])

    def nearest(self, path: Path, candidates: list[Path]) -> Path | None:
        """The candidate in a file's own folder, or else in the nearest folder above it."""
        return next((each for folder in path.parents for each in candidates if each.parent == folder), None)

    def skips(self, name: str) -> bool:
        """Whether the settings leave out a file, sheet, column or label."""
        if asked := [each for each in self.options.skip if canonical(each) == canonical(name)]:
            self._skips_used.update(asked)
            self.notes.add("Skipped as asked: {}.", name)
        return bool(asked)

    def label(self, text: str) -> str:
        if (label := self._labels.get(text)) is None:
            label = self._labels[text] = label_name(text)
        return label

    def classify(self, text: str, group: str = "") -> tuple[str, str]:
        """The task and label for a name that comes without a task, though perhaps under a heading."""
        before, colon, after = text.partition(":")
        if colon and task_name(before) in KNOWN_TASKS:
            return task_name(before), self.label(after)
        label = self.label(text)
        for task, labels in self.options.tasks.items():
            if label in map(canonical, labels):
                return task_name(task), label
        if task_name(group) in KNOWN_TASKS:
            return task_name(group), label
        if known := PHASE if label in PHASES else DETECTION if label in INSTRUMENTS else "," in label and TRIPLET:
            return known, label
        self.notes.add("Taken for events, as no task is given: {}. `tasks` in dataset.toml says otherwise.", label)
        return EVENT, label

    def note_names(self) -> None:
        """Once all files are read: the names that became one label, and those in `skip` that matched nothing."""
        spellings: dict[str, dict[str, str]] = defaultdict(dict)
        for text, label in self._labels.items():
            spellings[label].setdefault("".join(c for c in folded(text) if c not in "_-" and not c.isspace()), text)
        for label, texts in spellings.items():
            if len(texts) > 1 or _letters(*texts.values()) != _letters(label):
                self.notes.add(f"Read as the label {label}: {{}}.", *map(repr, texts.values()))
        unused = [name for name in self.options.skip if name not in self._skips_used]
        self.notes.add("Nothing that could be skipped is called {}.", *unused)


def _letters(name: str) -> str:
    return snake_case(name).replace("_", "")
