"""Label Studio's JSON and JSON-MIN, for pictures and for video."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from perception import masks
from perception.datasets.label_files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, entry
from perception.datasets.plain import paths
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.readers.drawings import Canvas, Drawing, ellipse, finish, polygons, rectangle
from perception.datasets.plain.readers.tracks import Keyframe, checked_frames, follow, looked_at
from perception.datasets.plain.statements import Interval, Size, Statement, Still, stated_path
from perception.datasets.plain.tasks import KNOWN_TASKS, task_name
from perception.datasets.row import as_flag
from perception.evidence import Rle

Region = dict[str, Any]
"""A result's value, with its `from_name` and the picture's size."""

_BOOKKEEPING = frozenset({"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"})
_PERCENT = (100.0, 100.0)


def is_export(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    if not isinstance(first, dict):
        return False
    is_full = "data" in first and not {"annotations", "completions", "predictions"}.isdisjoint(first)
    return is_full or (isinstance(document, list) and any("annotation_id" in task for task in document[:100]))


def read(folder: LabelFolder, files: list[tuple[Path, Any]]) -> Iterator[Statement]:
    tasks: dict[tuple[Path, PurePosixPath], tuple[str, list[Region]]] = {}
    for path, document in files:
        for number, task in enumerate(document if isinstance(document, list) else [document]):
            with entry(path, f"tasks[{number}]"):
                name = _media(task)
                regions = _full(folder, task, name) if "data" in task else _minimal(folder, task)
                if regions is None:
                    folder.notes.add("Skipped tasks that nobody finished, with any predictions: {}.", name.name)
                    continue
                if (path, name) in tasks:
                    folder.notes.add("Of several annotations of {}, the ground truth or the latest is read.", name.name)
                tasks[path, name] = f"task {task.get('id', number)}", regions
    prefixes = paths.hashes(name for _, name in tasks)
    uploads = Counter(paths.original(name, prefixes) for name in {name.name for _, name in tasks})
    canvases = []
    for (path, name), (where, regions) in tasks.items():
        with entry(path, where):
            if name.suffix.lower() in IMAGE_SUFFIXES:
                canvases.append(_picture(folder, Still(file=path, where=where, name=name), regions))
                continue
            # Two uploads of one name are two recordings.
            plain = paths.original(name.name, prefixes)
            videos = (str(name.with_name(plain)), str(name)) if uploads[plain] == 1 else (str(name),)
            about = Statement(file=path, where=where, videos=videos, rate=_rate(regions))
            intervals = [
                each for region in regions if "sequence" not in region for each in _spans(folder, about, region)
            ]
            canvases += _tracks(folder, about, [region for region in regions if region.get("sequence")])
        yield from intervals
    yield from finish(folder, canvases)


def _media(task: dict[str, Any]) -> PurePosixPath:
    for value in (*task.get("data", task).values(), task.get("file_upload")):
        if isinstance(value, str) and value.strip():
            address = urlsplit(found[1] if (found := re.search(r"src=[\"']([^\"']+)", value)) else value)
            # A local file's path is in the query.
            name = PurePosixPath(parse_qs(address.query).get("d", [unquote(address.path)])[0].replace("\\", "/"))
            if name.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
                return stated_path(str(name))
    raise ValueError("it names no picture or video")


def _full(folder: LabelFolder, task: dict[str, Any], name: PurePosixPath) -> list[Region] | None:
    done = [each for each in task.get("annotations") or task.get("completions") or () if not each.get("was_cancelled")]
    if not done:
        return None
    if len(done) > 1:
        folder.notes.add("Of several annotations of {}, the ground truth or the latest is read.", name.name)
    chosen = max(reversed(done), key=lambda each: (bool(each.get("ground_truth")), each.get("updated_at") or ""))
    regions: dict[object, Region] = {}
    for result in chosen["result"]:
        # A shape and its label can be two results with one id.
        region = regions.setdefault(result.get("id") or id(result), {})
        region |= {key: value for key, value in result.items() if key != "value" and key not in region}
        region |= result.get("value", {})
    return list(regions.values())


def _minimal(folder: LabelFolder, task: dict[str, Any]) -> list[Region] | None:
    """JSON-MIN does not tell a choice from the task's own data, so a choice counts under a task's name or `choice`."""
    if not task.get("annotation_id"):
        return None
    regions = []
    for key, value in task.items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict):
                regions.append({"from_name": key, **each})
            elif isinstance(each, str) and task_name(key) in (*KNOWN_TASKS, "choice", "choices"):
                regions.append({"from_name": key, "choices": [each]})
            elif key not in _BOOKKEEPING and not (isinstance(each, str) and "/" in each):
                folder.notes.add("Skipped the fields {}.", key)
    return regions


def _names(region: Region) -> list[str]:
    return [name for key, names in region.items() if key.endswith("labels") and names for name in names]


def _skip(folder: LabelFolder, region: Region) -> None:
    kind = f" ({region['type']})" if "type" in region else ""
    folder.notes.add("Skipped results that are not labelled shapes or spans: {}.", f"{region.get('from_name')}{kind}")


def _picture(folder: LabelFolder, still: Still, regions: list[Region]) -> Canvas:
    canvas = Canvas(still)
    for region in regions:
        if region.get("original_width"):
            still.size = float(region["original_width"]), float(region["original_height"])
        group, is_shape = region.get("from_name", ""), not {"x", "points", "rle"}.isdisjoint(region)
        names = _names(region) or (region.get("choices", []) if is_shape else [])
        if is_shape and names:
            folder.notes.add("Skipped the attributes {}.", *(region.get("choices", []) if _names(region) else []))
            for label in map(folder.label, names):
                if drawing := _drawing(label, region, still.size or _PERCENT):
                    canvas.drawings.append(drawing)
                else:
                    canvas.unknown.add(label)
                    _skip(folder, region)
        elif choices := region.get("choices"):
            for choice in choices:
                if (flag := as_flag(choice)) is None:
                    canvas.tags += [] if choice.lower() == "none" else [folder.classify(choice, group)]
                else:
                    task, label = folder.classify(group)
                    still.labels[task] = {**still.labels.get(task, {}), label: flag}
        else:
            _skip(folder, region)
    return canvas


def _drawing(label: str, region: Region, size: Size) -> Drawing | None:
    """Coordinates are percentages, and a box turns about its first corner."""

    def pixels(across: str, down: str) -> Size:
        return float(region[across]) * size[0] / 100, float(region[down]) * size[1] / 100

    degrees = float(region.get("rotation") or 0)
    if "rle" in region:
        return Drawing(label, outline=partial(_brush, bytes(region["rle"])))
    if "points" in region:
        return polygons(label, [region["points"]], _PERCENT)
    if "radiusX" in region:
        return ellipse(label, pixels("x", "y"), pixels("radiusX", "radiusY"), size, degrees)
    if "height" not in region:
        return None
    (x, y), (across, down) = pixels("x", "y"), pixels("width", "height")
    (left, right), (top, bottom) = sorted((x, x + across)), sorted((y, y + down))
    return rectangle(label, (left, top, right, bottom), size, degrees, about=(x, y))


def _brush(data: bytes, height: int, width: int) -> Rle:
    """A stream of bits that codes runs of RGBA values. The mask is the alpha."""
    bits, position = f"{int.from_bytes(data):0{8 * len(data)}b}", 0

    def take(count: int) -> int:
        nonlocal position
        position += count
        if position > len(bits):
            raise ValueError("a brush's run lengths are cut short")
        return int(bits[position - count : position], 2)

    if take(32) != height * width * 4:
        raise ValueError("a brush's size is not its picture's")
    word, lengths = take(5) + 1, [take(4) + 1 for _ in range(4)]
    values, done = np.zeros(height * width * 4, bool), 0
    while done < len(values):
        repeated, count = take(1), take(lengths[take(2)]) + 1
        values[done : done + count] = take(word) > 127 if repeated else [take(word) > 127 for _ in range(count)]
        done += count
    return masks.encode(values.reshape(height, width, 4)[..., 3])


def _rate(regions: list[Region]) -> float | None:
    """Label Studio counts frames at the rate in the project's settings, whatever the video's own is."""
    for region in regions:
        if region.get("framesCount") and (duration := region.get("duration")):
            rate = region["framesCount"] / duration
            return round(rate) if rate >= 1 and abs(rate - round(rate)) * duration <= 1 else rate
    timed = [key for region in regions for key in region.get("sequence", ()) if key.get("time")]
    last = max(timed, key=lambda key: key["time"], default=None)
    return round(last["frame"] / last["time"], 3) if last else None


def _spans(folder: LabelFolder, about: Statement, region: Region) -> Iterator[Interval]:
    if not _names(region) or not ("ranges" in region or "start" in region):
        _skip(folder, region)
        return
    in_frames = "ranges" in region
    if in_frames and not about.rate and not folder.options.fps:
        folder.notes.add("Label Studio counts 24 frames a second unless its project says otherwise. If so, set `fps`.")
    interval = partial(Interval, file=about.file, where=about.where, videos=about.videos, rate=about.rate)
    for name in _names(region):
        task, label = folder.classify(name, region.get("from_name", ""))
        # Frames count from 1, and a range includes its last.
        for span in [] if folder.skips(label) else region.get("ranges", [region]):
            start, end = float(span["start"]) - in_frames, float(span["end"])
            yield interval(task=task, label=label, start=start, end=end, in_frames=in_frames)


def _tracks(folder: LabelFolder, about: Statement, regions: list[Region]) -> list[Canvas]:
    if not regions:
        return []
    last = max(max(region.get("framesCount") or 0, *(key["frame"] for key in region["sequence"])) for region in regions)
    frames = checked_frames(0, int(last) - 1)
    still = partial(Still, file=about.file, where=about.where, videos=about.videos, rate=about.rate, of_video=True)
    canvases = [Canvas(still(frame=frame)) for frame in frames]
    for region in regions:
        if not _names(region):
            _skip(folder, region)
        for label in map(folder.label, _names(region)):
            keyframes = [
                Keyframe(
                    max(int(key["frame"]) - 1, 0), _drawing(label, key, _PERCENT), carried=key.get("enabled", True)
                )
                for key in region["sequence"]
            ]
            for frame, drawing in follow(keyframes, frames):
                canvases[frame].drawings.append(drawing)
    return looked_at(folder, PurePosixPath(about.videos[0]).name, canvases)
