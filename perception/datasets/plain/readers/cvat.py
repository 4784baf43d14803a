"""CVAT's own XML, for images and for video, from a job, a task or a project."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from perception import masks
from perception.datasets.label_files import entry
from perception.datasets.plain import paths
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.readers.drawings import Canvas, Drawing, ellipse, finish, polygons, rectangle
from perception.datasets.plain.readers.tracks import Keyframe, checked_frames, follow, looked_at
from perception.datasets.plain.statements import Size, Still, stated_path
from perception.datasets.plain.tasks import KNOWN_TASKS, task_name
from perception.datasets.row import as_flag
from perception.evidence import Rle

_DRAWN_TYPES = (None, "", "any", "rectangle", "polygon", "ellipse", "mask")


@dataclass(slots=True)
class _Task:
    path: Path
    meta: Element
    labels: tuple[str, ...] | None
    offset: int
    """A project numbers the frames of a subset's tasks one after the other."""

    @property
    def name(self) -> str:
        return self.meta.findtext("name", "").strip()

    @property
    def is_video(self) -> bool:
        return self.meta.findtext("mode") == "interpolation"

    @property
    def videos(self) -> tuple[str, ...]:
        """The recording's name where it has one of its own, since several tasks may share a recording."""
        source = self.meta.findtext("source", "").strip()
        names = (source, self.name) if not paths.is_generic(Path(source).stem) else (self.name, source)
        return tuple(filter(None, names))

    @property
    def step(self) -> int:
        return int(match[1]) if (match := re.search(r"step\s*=\s*(\d+)", self.meta.findtext("frame_filter", ""))) else 1

    def number(self, tag: str, default: int = 0) -> int:
        return int(self.meta.findtext(tag) or default)


def read(folder: LabelFolder, files: list[tuple[Path, Element]]) -> list[Still]:
    canvases = []
    for path, root in files:
        with entry(path, "meta"):
            tasks = _tasks(folder, path, root)
        elements: dict[str | None, list[Element]] = defaultdict(list)
        for element in (element for element in root if element.tag in ("image", "track", "tag")):
            elements[element.get("task_id") if len(tasks) > 1 else next(iter(tasks))].append(element)
        for number, own in elements.items():
            with entry(path, f"task {number}" if number else "meta"):
                task = tasks[number]
                if images := [element for element in own if element.tag == "image"]:
                    canvases += _images(folder, task, images)
                if tracks := [element for element in own if element.tag != "image"]:
                    size = next(iter(task.meta.findall("original_size") or root.findall("meta/original_size")), None)
                    canvases += _tracks(folder, task, tracks, size)
    return finish(folder, canvases)


def _tasks(folder: LabelFolder, path: Path, root: Element) -> dict[str | None, _Task]:
    listed = root.findall("meta//labels/label")
    drawn = (label for label in listed if label.findtext("type") in _DRAWN_TYPES and not label.findtext("parent"))
    labels = tuple(folder.label(label.findtext("name", "")) for label in drawn) if listed else None
    tasks, offsets = {}, defaultdict[str, int](int)
    for meta in root.findall("meta//task") or root.findall("meta/job") or [Element("task")]:
        subset = meta.findtext("subset", "")
        task = tasks[meta.findtext("id")] = _Task(path, meta, labels, offsets[subset])
        offsets[subset] += task.number("start_frame") + task.step * task.number("size")
    return tasks


def _canvas(task: _Task, still: Still) -> Canvas:
    still.hint = paths.title(task.path.stem)
    return Canvas(still, task.labels)


def _offset(task: _Task, frames: list[int]) -> int:
    return task.offset if min(frames, default=0) >= task.offset else 0


def _images(folder: LabelFolder, task: _Task, images: list[Element]) -> list[Canvas]:
    offset, canvases = _offset(task, [int(image.get("id", 0)) for image in images]), []
    for image in images:
        where = f"image {image.get('name')}"
        with entry(task.path, where):
            name, size = (
                stated_path(image.attrib["name"]),
                (float(image.attrib["width"]), float(image.attrib["height"])),
            )
            still = Still(file=task.path, where=where, name=name, size=size)
            if task.is_video:
                still.videos, still.frame, still.of_video = task.videos, int(image.attrib["id"]) - offset, True
            elif task.name and not paths.names_video(name):
                still.videos = (task.name,)
            if (subset := image.get("subset", "")) and paths.is_generic(subset):
                still.name = subset / name
            canvases.append(canvas := _canvas(task, still))
            for shape in image:
                label = folder.label(shape.attrib["label"])
                if shape.tag == "tag":
                    _tag(folder, canvas, shape)
                elif drawing := _drawing(folder, label, shape, size):
                    canvas.drawings.append(drawing)
                else:
                    canvas.unknown.add(label)
    return looked_at(folder, task.name or task.path.name, canvases) if task.is_video else canvases


def _tracks(folder: LabelFolder, task: _Task, elements: list[Element], original: Element | None) -> list[Canvas]:
    if original is None:
        raise ValueError("tracks need the video's original_size. Export a task of images as 'CVAT for images'")
    size = float(original.findtext("width", "")), float(original.findtext("height", ""))
    numbers = [int(each.attrib["frame"]) for element in elements for each in element.iter() if "frame" in each.attrib]
    offset = _offset(task, numbers)
    last = task.number("stop_frame", max(numbers, default=0) - offset)
    frames = checked_frames(task.number("start_frame"), last, task.step)
    canvases: dict[int, Canvas] = {}

    def at(frame: int) -> Canvas:
        if frame not in canvases:
            name = stated_path(f"frame_{frame + offset:06d}")
            still = Still(file=task.path, where=f"frame {frame}", name=name, videos=task.videos, size=size)
            still.frame, still.of_video = frame, True
            canvases[frame] = _canvas(task, still)
        return canvases[frame]

    for element in elements:
        with entry(task.path, f"{element.tag} {element.get('id', element.get('label'))}"):
            if element.tag == "tag":
                _tag(folder, at(int(element.attrib["frame"]) - offset), element)
                continue
            label, keyframes = folder.label(element.attrib["label"]), []
            for shape in element:
                drawing = _drawing(folder, label, shape, size) or Drawing(label)
                keyframes.append(Keyframe(int(shape.attrib["frame"]) - offset, drawing, shape.get("outside") != "1"))
            for frame, drawing in follow(keyframes, frames):
                if drawing.box or drawing.outline:
                    at(frame).drawings.append(drawing)
                else:
                    at(frame).unknown.add(label)
    return looked_at(folder, task.name or task.path.name, [at(frame) for frame in sorted({*frames, *canvases})])


def _tag(folder: LabelFolder, canvas: Canvas, tag: Element) -> None:
    """A tag names its label, or a task such as `phase` with the label in an attribute."""
    name, chosen = tag.attrib["label"], []
    for attribute in tag.iterfind("attribute"):
        heading, value = attribute.attrib["name"], (attribute.text or "").strip()
        group = next((each for each in (heading, name) if task_name(each) in KNOWN_TASKS), None)
        if group and as_flag(value) is None and value not in ("", "__undefined__"):
            chosen.append(folder.classify(value, group))
        elif group and as_flag(value) and group != heading:
            chosen.append(folder.classify(heading, group))
        elif not group:
            folder.notes.add("Skipped the attributes {}.", heading)
    canvas.tags += chosen if chosen or task_name(name) in KNOWN_TASKS else [folder.classify(name)]


def _drawing(folder: LabelFolder, label: str, shape: Element, size: Size) -> Drawing | None:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    folder.notes.add("Skipped the attributes {}.", *(each.get("name") for each in shape.iterfind("attribute")))
    degrees = float(shape.get("rotation", 0))
    if shape.tag == "box":
        return rectangle(label, numbers("xtl", "ytl", "xbr", "ybr"), size, degrees)
    if shape.tag == "polygon":
        return polygons(label, [[float(each) for each in re.split("[,;]", shape.attrib["points"])]], size)
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        return ellipse(label, (x, y), (across, down), size, degrees)
    if shape.tag == "mask":
        window = [round(number) for number in numbers("left", "top", "width", "height")]
        return Drawing(label, outline=partial(_mask, shape.attrib["rle"], window))
    folder.notes.add("Skipped shapes that enclose nothing: {}.", f"{shape.tag} of {label}")
    return None


def _mask(text: str, window: list[int], height: int, width: int) -> Rle:
    """Run lengths go along the rows of the mask's own bounds, and start outside it."""
    (left, top, across, down), runs = window, [int(run) for run in text.split(",")]
    fits = 0 <= left <= left + across <= width + 1 and 0 <= top <= top + down <= height + 1
    if not fits or min(runs) < 0 or sum(runs) > across * down:
        raise ValueError("a mask does not fit its bounds or its picture")
    patch = np.zeros(across * down, bool)
    patch[: sum(runs)] = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    whole = np.zeros((height + 1, width + 1), bool)
    whole[top : top + down, left : left + across] = patch.reshape(down, across)
    return masks.encode(whole[:height, :width])
