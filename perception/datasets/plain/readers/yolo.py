"""YOLO: a text file for each picture, with boxes or polygons in fractions of it, and a list of the classes."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from perception.datasets.geometry import class_lines
from perception.datasets.label_files import entry, read_text
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.paths import SUBSETS, folded
from perception.datasets.plain.readers.drawings import Canvas, Drawing, finish, polygons, rectangle
from perception.datasets.plain.statements import Still, stated_path
from perception.errors import InputError

_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_LINE = re.compile(r"\s*\d+(\.0+)?([ \t]+-?[\d.]+(e-?\d+)?){4,}\s*", re.I)
_OVERRUN = 0.5
"""How far outside the picture a fraction may lie before it is taken for pixels."""


def is_companion(path: Path) -> bool:
    """Whether it is a list of classes or of pictures, which comes with label files and is not one itself."""
    name = folded(path.name)
    lists_pictures = path.suffix.lower() == ".txt" and folded(path.stem) in SUBSETS
    return _lists_classes(path) or lists_pictures or name in ("obj.data", "notes.json", "labelmap.txt")


def _lists_classes(path: Path) -> bool:
    return folded(path.name) in _LISTS or path.suffix.lower() in (".names", ".yaml", ".yml")


def is_labels(folder: LabelFolder, path: Path) -> bool:
    if is_companion(path) or folded(path.stem).startswith(("readme", "licen")):
        return False
    lines = read_text(path).strip().splitlines()
    if not lines:
        among_labels = any(re.fullmatch(r"labels|obj_\w+_data", folded(name)) for name in folder.relative(path).parts)
        return not folder.file and (among_labels or folded(path.stem) in folder.picture_names)
    return any(_LINE.fullmatch(line) and "." in line for line in lines[:10])


def read(folder: LabelFolder, files: list[tuple[Path, None]]) -> list[Still]:
    lists = sorted(filter(_lists_classes, folder.files), key=lambda path: path.suffix.lower() == ".txt")
    described = {path: found for path in lists if (found := _description(path))}

    @cache
    def classes(beside: Path) -> tuple[dict[int, str], bool]:
        only = next(iter(described)) if len(described) == 1 else None
        if not (path := folder.nearest(beside / "_", list(described)) or only):
            raise InputError(
                f"{beside} holds YOLO labels, but no data.yaml, obj.names or classes.txt names the classes."
            )
        with entry(path, "names"):
            names = described[path]["names"]
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            return {int(number): folder.label(str(name)) for number, name in numbered}, "kpt_shape" in described[path]

    canvases = []
    for path, _ in files:
        names, keypoints = classes(path.parent)
        canvas = Canvas(Still(file=path, where="line 1", name=stated_path(path.stem)), tuple(names.values()))
        for line, text in enumerate(read_text(path).splitlines(), 1):
            if text.strip() and not text.startswith("#"):
                with entry(path, f"line {line}"):
                    canvas.drawings.append(_drawing(folder, names, [float(each) for each in text.split()], keypoints))
        canvases.append(canvas)
    return finish(folder, canvases)


def _description(path: Path) -> dict[str, Any] | None:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return {"names": class_lines(path)}
    try:
        document = yaml.load(read_text(path), yaml.BaseLoader)  # Every value stays text, so `no` is a class's name.
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    return document if isinstance(document, dict) and "names" in document else None


def _drawing(folder: LabelFolder, names: dict[int, str], values: list[float], keypoints: bool) -> Drawing:
    number, *rest = values
    if number not in names:
        raise ValueError(f"class {number:g} is not listed")
    label = names[int(number)]
    if keypoints or len(rest) % 2:
        folder.notes.add("Skipped the keypoints, scores or track numbers after the shapes of {}.", label)
        rest = rest[:4] if keypoints else rest[:-1]
    if len(rest) < 4:
        raise ValueError("expected a class and a box's centre and size, or a polygon's points")
    if not all(-_OVERRUN <= value <= 1 + _OVERRUN for value in rest):
        raise ValueError("coordinates must be fractions of the picture, from 0 to 1, and not pixels")
    if len(rest) > 4:
        return polygons(label, [rest], (1, 1))
    x, y, across, down = rest
    return rectangle(label, (x - across / 2, y - down / 2, x + across / 2, y + down / 2), (1, 1))
