"""A reader for each kind of label file, and the choice between them. A reader says only what its files state."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from perception.datasets.label_files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, read_json, read_xml
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.readers import boris, coco, cvat, frames, intervals, label_studio, masks, voc, yolo
from perception.datasets.plain.readers.tables import TABLE_SUFFIXES, tables_in
from perception.datasets.plain.statements import Statement
from perception.errors import InputError

READERS: dict[str, Callable[[LabelFolder, list[tuple[Path, Any]]], Iterable[Statement]]] = {
    "masks": masks.read,
    "coco": coco.read,
    "cvat": cvat.read,
    "label-studio": label_studio.read,
    "voc": voc.read,
    "yolo": yolo.read,
    "frames": frames.read,
    "intervals": intervals.read,
    "boris": boris.read,
}
"""By format. Each takes its files, with what was parsed to recognise them."""

_BROKEN = "broken"
_MEDIA = IMAGE_SUFFIXES | VIDEO_SUFFIXES
_Found = dict[str, list[tuple[Path, Any]]]


class LabelFiles:
    def __init__(self, folder: LabelFolder, only: str | None) -> None:
        self._folder, self._only = folder, only

    def any(self, *, near: bool) -> bool:
        return bool(self._near or (not near and self._far))

    def read(self) -> list[Statement]:
        """Subfolders are read unless the top has files of the same format, beside which they may be old copies."""
        folder, statements = self._folder, list[Statement]()
        found = self._far | self._near
        for _, error in self._near.get(_BROKEN, []) if self._near else self._far.get(_BROKEN, []):
            raise error
        for kind, reader in READERS.items():
            if kind not in found:
                continue
            if self._only in (None, kind) or folder.file:
                statements += reader(folder, found[kind])
            else:
                folder.notes.add(f"Skipped, as they are not {self._only}: {{}}.", *self._names(found[kind]))
            if kind in self._near:
                note = "Skipped, as the top of the folder has files of their format: {}."
                folder.notes.add(note, *self._names(self._far.get(kind, [])))
        known = {path for part in (self._near, self._far) for kind in READERS for path, _ in part.get(kind, [])}
        rest = [path for path in self._candidates if path not in known and not yolo.is_companion(path)]
        if folder.file and rest and not statements:
            raise InputError(f"{folder.file} holds no labels in a known format. If it is an archive, unpack it.")
        folder.notes.add("Skipped, as they hold no labels in a known format: {}.", *map(folder.relative, rest))
        del self._near, self._far  # The parsed files can be large.
        return statements

    @cached_property
    def _candidates(self) -> list[Path]:
        folder = self._folder
        if folder.file:
            return [folder.file]
        files = [path for path in folder.files if path.suffix.lower() not in _MEDIA or folder.is_mask(path)]
        if not folder.options.skip:
            return files
        return [path for path in files if not any(map(folder.skips, folder.relative(path).parts))]

    @cached_property
    def _near(self) -> _Found:
        return self._sorted(near=True)

    @cached_property
    def _far(self) -> _Found:
        return self._sorted(near=False)

    def _sorted(self, near: bool) -> _Found:
        found: _Found = defaultdict(list)
        wanted = {each for each in {path.parent for path in self._candidates} if self._folder.is_near(each) == near}
        for path in (path for path in self._candidates if path.parent in wanted):
            try:
                for kind, content in self._recognise(path):
                    found[kind].append((path, content))
            except InputError as error:
                found[_BROKEN].append((path, error))  # It is raised only if this dataset is read.
        return dict(found)

    def _recognise(self, path: Path) -> Iterator[tuple[str, Any]]:
        folder, suffix = self._folder, path.suffix.lower()
        if folder.is_mask(path):
            yield "masks", None
        elif suffix == ".json":
            document = read_json(path)
            if isinstance(document, dict) and "images" in document:
                yield "coco", document
            elif label_studio.is_export(document):
                yield "label-studio", document
        elif suffix == ".xml":
            root = read_xml(path)
            if kind := {"annotations": "cvat", "annotation": "voc"}.get(root.tag):
                yield kind, root
        elif suffix == ".txt" and yolo.is_labels(folder, path):
            yield "yolo", None
        elif suffix in TABLE_SUFFIXES or (folder.file and suffix not in (".zip", *_MEDIA)):
            yield from tables_in(folder, path)

    def _names(self, files: list[tuple[Path, Any]]) -> list[object]:
        return [self._folder.relative(path) for path, _ in files]
