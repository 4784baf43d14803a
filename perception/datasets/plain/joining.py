"""Joining what several rows or files state about one picture."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.paths import folded
from perception.datasets.plain.statements import Still
from perception.datasets.plain.tasks import EXCLUSIVE_TASKS
from perception.datasets.sample import IGNORE, Flags, Mask
from perception.spans import clock


def join_stills(folder: LabelFolder, stills: Iterable[Still]) -> list[Still]:
    """In time order. Two pictures of one moment stay apart."""
    moments: dict[object, list[Still]] = {}
    for still in stills:
        _check_phases(still, still.labels, still)
        known = moments.setdefault((still.image or still.name or id(still)) if still.time is None else still.time, [])
        index = next((index for index, earlier in enumerate(known) if _same_picture(earlier, still)), None)
        if index is None:
            known.append(still)
        else:
            known[index] = _joined(folder, known[index], still)
    note = "Pictures show the same moment, as copies or another operation's frames would: {}. An import uses the first."
    folder.notes.add(note, *(still.name for known in moments.values() if len(known) > 1 for still in known))
    joined = (still for known in moments.values() for still in known)
    return sorted(joined, key=lambda still: math.inf if still.time is None else still.time)


def one_per_moment(stills: Iterable[Still]) -> list[Still]:
    """For a timeline, which can show only one of the pictures of a moment."""
    first: dict[object, Still] = {}
    for still in stills:
        earlier = first.setdefault(id(still) if still.time is None else still.time, still)
        if earlier.labels != still.labels:
            raise still.error(
                f"{still.name} and {earlier.name} are both at {clock(still.time or 0)}, with different labels. "
                "If they are of two operations, put each operation's pictures in a folder of its own."
            )
    return list(first.values())


def merged_labels(first: Mapping[str, Flags], second: Mapping[str, Flags]) -> dict[str, Flags]:
    """Present wins over absent."""
    merged = {**first, **second}
    for task in first.keys() & second.keys():
        labels = {**first[task], **second[task]}
        merged[task] = {label: first[task].get(label, False) or second[task].get(label, False) for label in labels}
    return merged


def _same_picture(earlier: Still, later: Still) -> bool:
    if earlier.image and later.image:
        return earlier.image == later.image
    if earlier.name and later.name and earlier.file.suffix == later.file.suffix:
        return folded(earlier.name.name) == folded(later.name.name)
    return True


def _joined(folder: LabelFolder, earlier: Still, later: Still) -> Still:
    """Of two files' boxes for one label, the first file's are kept."""
    labels = merged_labels(earlier.labels, later.labels)
    stated = (
        (task, *flag) for still in (earlier, later) for task in still.labels for flag in still.labels[task].items()
    )
    if any(labels[task][label] != present for task, label, present in stated):
        folder.notes.add("Where labels of one moment disagree, present wins: {}.", f"{later.file.name} {later.where}")
    _check_phases(later, labels, earlier)
    boxes, mask = earlier.boxes if later.boxes is None else later.boxes, earlier.mask or later.mask
    if earlier.boxes and later.boxes is not None:
        boxed = {box.label for box in earlier.boxes}
        boxes = (*earlier.boxes, *(box for box in later.boxes if box.label not in boxed))
        if set(later.boxes) - set(boxes):
            folder.notes.add("Skipped boxes in {}, where another file has boxes of the same label.", later.file.name)
    if earlier.mask and later.mask:
        classes = tuple(dict.fromkeys((*earlier.mask.classes, *later.mask.classes)))
        if len(classes) > IGNORE:
            raise later.error(f"masks can hold {IGNORE - 1} classes.")
        mask = Mask(classes, partial(_overlaid, classes, earlier.mask, later.mask))
    image, name = earlier.image or later.image, earlier.name or later.name
    return replace(earlier, image=image, name=name, labels=labels, boxes=boxes, mask=mask)


def _check_phases(still: Still, labels: dict[str, Flags], earlier: Still) -> None:
    for task in EXCLUSIVE_TASKS:
        if len(named := [label for label, present in labels.get(task, {}).items() if present]) > 1:
            other = "" if earlier is still else f", counting {earlier.beside(still)}"
            raise still.error(f"the {task} is both {named[0]} and {named[1]}{other}, but a moment has only one.")


def _overlaid(classes: tuple[str, ...], top: Mask, below: Mask) -> NDArray[np.uint8]:
    indices = top.load()
    renumbered = np.full(IGNORE + 1, IGNORE, np.uint8)
    renumbered[: len(below.classes)] = [classes.index(name) for name in below.classes]
    under = cv2.resize(renumbered[below.load()], indices.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return np.where(indices == 0, under, indices)
