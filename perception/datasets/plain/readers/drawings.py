"""Boxes, outlines and tags, as any annotation tool draws them, and the detections and masks that they become."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pycocotools import mask as coco_mask

from perception import masks
from perception.datasets.cholec80 import INSTRUMENTS
from perception.datasets.dataset import flags_of
from perception.datasets.geometry import BACKGROUND, fractional_box
from perception.datasets.label_files import entry, stored_shape
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.statements import Size, Still
from perception.datasets.plain.tasks import EXCLUSIVE_TASKS
from perception.datasets.sample import IGNORE, LabelledBox, Mask
from perception.evidence import DETECTION, Box, Rle

MAX_SIDE = 16_384
NOMINAL_SIDE = 1000
"""For outlines in fractions of a picture that is not there."""


@dataclass(frozen=True, slots=True)
class Drawing:
    label: str
    box: Box | None = None
    outline: Callable[[int, int], Rle] | None = None
    """Draws it at a height and width."""


@dataclass(slots=True)
class Canvas:
    """A picture that was looked at for all of `labels`."""

    still: Still
    labels: tuple[str, ...] | None = None
    """None in a format that lists no labels, where they are those drawn anywhere."""
    drawings: list[Drawing] = field(default_factory=list)
    tags: list[tuple[str, str]] = field(default_factory=list)
    """Tasks and labels that hold for the whole picture."""
    unknown: set[str] = field(default_factory=set)
    """Labels that are not ruled out where they are not drawn."""


def rectangle(
    label: str, corners: Sequence[float], size: Size, degrees: float = 0, about: Size | None = None
) -> Drawing:
    """A box that is turned clockwise, about its centre unless said otherwise, becomes its bounds."""
    x1, y1, x2, y2 = corners
    upright = fractional_box(x1, y1, x2, y2, *size)
    if not degrees:
        return Drawing(label, upright)
    points = _turned([(x1, y1), (x2, y1), (x2, y2), (x1, y2)], degrees, about or ((x1 + x2) / 2, (y1 + y2) / 2))
    return Drawing(label, _bounds(points, size))


def polygons(label: str, rings: Iterable[ArrayLike], size: Size) -> Drawing:
    """One thing, from one or more rings of x, y pairs."""
    parts = [np.asarray(ring, float) for ring in rings]
    if any(part.size < 6 or part.size % 2 for part in parts):
        raise ValueError("a polygon needs three or more x, y pairs")
    parts = [part.reshape(-1, 2) for part in parts]
    return Drawing(label, _bounds(np.concatenate(parts), size), partial(_fill, [part / size for part in parts]))


def ellipse(label: str, centre: Size, radii: Size, size: Size, degrees: float = 0) -> Drawing:
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    points = np.stack([np.cos(angles), np.sin(angles)], axis=1) * radii + centre
    return polygons(label, [_turned(points, degrees, centre)], size)


def finish(folder: LabelFolder, canvases: Sequence[Canvas]) -> list[Still]:
    """A label with outlines is segmented. One with plain boxes, or a known instrument, is detected."""
    drawings = [drawing for canvas in canvases for drawing in canvas.drawings]
    drawn = tuple(sorted({drawing.label for drawing in drawings}))
    outlined = {drawing.label for drawing in drawings if drawing.outline}
    boxed = {drawing.label for drawing in drawings if not drawing.outline} | set(INSTRUMENTS)
    tags: dict[str, list[str]] = {}
    for task, label in sorted({tag for canvas in canvases for tag in canvas.tags if not folder.skips(tag[1])}):
        tags.setdefault(task, []).append(label)
    # A label that is used only as a tag, or in shapes that are not read, is not ruled out by the lack of a box.
    otherwise = {label for canvas in canvases for label in (*canvas.unknown, *(label for _, label in canvas.tags))}
    tagged = {label for labels in tags.values() for label in labels} - set(drawn)

    @cache
    def tasks(labels: tuple[str, ...]) -> tuple[list[str], list[str]]:
        kept = [label for label in dict.fromkeys(labels) if label not in tagged and not folder.skips(label)]
        unused = [label for label in kept if label not in drawn]
        note = "Listed but never drawn, and so taken to be absent: {}. `skip` leaves a label out."
        folder.notes.add(note, *(label for label in unused if label not in otherwise))
        segmented = [name for name in kept if name in outlined or (outlined and name in unused and name not in boxed)]
        return segmented, [label for label in kept if label in boxed or label not in segmented]

    for canvas in canvases:
        still, unknown = canvas.still, canvas.unknown - {drawing.label for drawing in canvas.drawings}
        listed = tasks(drawn if canvas.labels is None else canvas.labels)
        with entry(still.file, still.where):
            _set_shapes(canvas, *([label for label in labels if label not in unknown] for labels in listed))
        for task, labels in tags.items():
            present = [label for of, label in canvas.tags if of == task]
            if present or task not in EXCLUSIVE_TASKS:
                own = still.labels.get(task, {})
                still.labels[task] = {**own, **{name: name in present or own.get(name, False) for name in labels}}
    stills = [canvas.still for canvas in canvases if canvas.still.labels or canvas.still.mask]
    bare = [canvas.still for canvas in canvases if drawn and not canvas.drawings and not canvas.unknown]
    note = "Nothing is drawn on these, so they are taken to show none of the labels: {}."
    folder.notes.add(note, *(still.name for still in bare if still.name and not still.of_video))
    return stills


def _set_shapes(canvas: Canvas, segmented: list[str], detected: list[str]) -> None:
    still = canvas.still
    plain = [LabelledBox(each.label, each.box) for each in canvas.drawings if each.box and not each.outline]
    outlines = [(each, each.outline) for each in canvas.drawings if each.outline]
    bounds = [
        LabelledBox(each.label, each.box or masks.bounding_box(draw(*_shape(still))))
        for each, draw in outlines
        if each.label in detected
    ]
    if detected:
        # One thing may have both a box and an outline.
        boxes = [*plain, *(each for each in bounds if not any(_same_thing(each, box) for box in plain))]
        still.boxes = tuple(box for box in boxes if box.label in detected)
        still.labels[DETECTION] = flags_of(detected, (box.label for box in still.boxes))
    # A box does not say which of its pixels are the thing.
    vague = [box for box in plain if box.label in segmented and not any(_same_thing(box, each) for each in bounds)]
    only_boxed = {box.label for box in vague} - {each.label for each, _ in outlines}
    if classes := [label for label in segmented if label not in only_boxed]:
        if len(classes) >= IGNORE:
            raise ValueError(f"masks can hold {IGNORE - 1} classes")
        layers = [(classes.index(each.label) + 1, draw) for each, draw in outlines if each.label in classes]
        ignored = [box.box for box in vague if box.label in classes]
        still.mask = Mask((BACKGROUND, *classes), partial(_paint, still, layers, ignored))


def _same_thing(first: LabelledBox, second: LabelledBox) -> bool:
    (a, b, c, d), (e, f, g, h) = first.box, second.box
    shared = max(0.0, min(c, g) - max(a, e)) * max(0.0, min(d, h) - max(b, f))
    return first.label == second.label and shared > 0.5 * min((c - a) * (d - b), (g - e) * (h - f))


def _shape(still: Still) -> tuple[int, int]:
    """The height and width that a still's mask is drawn at."""
    width, height = still.size or (NOMINAL_SIDE, NOMINAL_SIDE)
    if still.size is None and still.image:
        width, height, orientation = stored_shape(still.image)
        width, height = (height, width) if orientation > 4 else (width, height)
    if not (1 <= height <= MAX_SIDE and 1 <= width <= MAX_SIDE):
        raise ValueError(f"masks can be 1 to {MAX_SIDE} pixels a side")
    return int(height), int(width)


def _paint(still: Still, layers: list[tuple[int, Callable[[int, int], Rle]]], ignored: list[Box]) -> NDArray[np.uint8]:
    """The largest outline first, so that one lying on another stays visible."""
    with entry(still.file, still.where):
        height, width = _shape(still)
        indices = np.zeros((height, width), np.uint8)
        for x1, y1, x2, y2 in ignored:
            indices[round(y1 * height) : round(y2 * height), round(x1 * width) : round(x2 * width)] = IGNORE
        rles = [(index, draw(height, width)) for index, draw in layers]
        for index, rle in sorted(rles, key=lambda pair: -int(coco_mask.area(dict(pair[1])))):
            indices[masks.decode(rle)] = index
        return indices


def _fill(rings: list[NDArray[np.float64]], height: int, width: int) -> Rle:
    scaled = [np.clip(ring * (width, height), -MAX_SIDE, MAX_SIDE).ravel().tolist() for ring in rings]
    return coco_mask.merge(coco_mask.frPyObjects(scaled, height, width))


def _turned(points: ArrayLike, degrees: float, about: Size) -> NDArray[np.float64]:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.round((np.asarray(points, float) - about) @ np.array([[cos, sin], [-sin, cos]]) + about, 9)


def _bounds(points: NDArray[np.float64], size: Size) -> Box:
    (x1, y1), (x2, y2) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return fractional_box(x1, y1, x2, y2, *size)
