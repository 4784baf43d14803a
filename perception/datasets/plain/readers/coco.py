"""COCO JSON, with the additions of CVAT, Roboflow, COCO-VID and SurgEye's own export."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pycocotools import mask as coco_mask

from perception.datasets.coco import CocoFile, CocoImage
from perception.datasets.geometry import BACKGROUND
from perception.datasets.label_files import entry
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.paths import title
from perception.datasets.plain.readers.drawings import Canvas, Drawing, finish, polygons, rectangle
from perception.datasets.plain.statements import Size, Still, stated_path
from perception.evidence import Rle

_USUAL_ATTRIBUTES = frozenset({"rotation", "occluded", "track_id", "keyframe"})


def read(folder: LabelFolder, files: list[tuple[Path, Any]]) -> list[Still]:
    canvases = []
    for path, document in files:
        file = CocoFile(path, document)
        with entry(path, "top level"):
            labels, videos, hint = _labels(folder, file), _videos(document), title(path.stem)
        for image in file.images:
            where = f"image {image.name}"
            with entry(path, where):
                still = _still(image.record, videos, Still(file=path, where=where, hint=hint))
                canvases.append(_draw(folder, file, image, Canvas(still, labels)))
    return finish(folder, canvases)


def _labels(folder: LabelFolder, file: CocoFile) -> tuple[str, ...]:
    """Without the category that Roboflow adds above the others, or one for the background."""
    categories = file.document.get("categories", ())
    used = {item["category_id"] for image in file.images for item in image.annotations}
    labels = []
    for category in categories:
        is_parent = any(other.get("supercategory") == category["name"] for other in categories if other is not category)
        if category["id"] not in used and (is_parent or folder.label(category["name"]) == BACKGROUND):
            folder.notes.add("Skipped categories that are not things to find: {}.", category["name"])
        else:
            labels.append(folder.label(category["name"]))
    return tuple(labels)


def _videos(document: dict[str, Any]) -> dict[Any, str]:
    return {video["id"]: str(_first(video, "name", "file_name", "id")) for video in document.get("videos") or ()}


def _still(record: dict[str, Any], videos: dict[Any, str], still: Still) -> Still:
    video = _first(record, "video", "video_name", "video_id")
    frame, time = _first(record, "frame", "frame_id", "frame_index", "frame_number"), record.get("time")
    return replace(
        still,
        name=stated_path(record["file_name"]),
        original=extra.get("name") if isinstance(extra := record.get("extra"), dict) else None,
        videos=() if video is None else (videos.get(video, str(video)),),
        frame=None if frame is None else int(frame),
        time=None if time is None else float(time),
        size=(float(record["width"]), float(record["height"])) if record.get("width") else None,
    )


def _first(record: dict[str, Any], *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key) not in (None, "")), None)


def _draw(folder: LabelFolder, file: CocoFile, image: CocoImage, canvas: Canvas) -> Canvas:
    # What an export could not rule out must not be read back as absent.
    canvas.unknown = {file.categories[number] for number in image.record.get("unknown_category_ids", ())}
    for item in image.annotations:
        if canvas.still.size is None:
            raise KeyError("width")
        attributes = item["attributes"] if isinstance(item.get("attributes"), dict) else {}
        folder.notes.add("Skipped the attributes {}.", *sorted(attributes.keys() - _USUAL_ATTRIBUTES))
        folder.notes.add("Skipped the keypoints of {}.", *([file.label(item)] if item.get("keypoints") else []))
        if drawing := _drawing(file.label(item), item, canvas.still.size, float(attributes.get("rotation") or 0)):
            canvas.drawings.append(drawing)
        else:
            canvas.unknown.add(file.label(item))
            folder.notes.add("Skipped annotations with neither a box nor an outline, in {}.", image.name)
    return canvas


def _drawing(label: str, item: dict[str, Any], size: Size, degrees: float) -> Drawing | None:
    boxed = None
    if item.get("bbox"):
        x, y, across, down = map(float, item["bbox"])
        boxed = rectangle(label, (x, y, x + across, y + down), size, degrees)
    outline = None if item.get("box_only") else item.get("segmentation")
    if isinstance(outline, dict):
        return Drawing(label, boxed.box if boxed else None, partial(_run_lengths, outline))
    rings = [outline] if outline and not isinstance(outline[0], list) else outline or []
    # Tracing a mask leaves specks of one or two points.
    if rings := [ring for ring in rings if len(ring) >= 6]:
        drawing = polygons(label, rings, size)
        return replace(drawing, box=boxed.box) if boxed and not degrees else drawing
    return boxed


def _run_lengths(outline: Any, height: int, width: int) -> Rle:
    if list(outline["size"]) != [height, width]:
        raise ValueError(f"a mask's size is {outline['size']}, but the image's is {[height, width]}")
    if not isinstance(outline["counts"], list):
        return outline
    if min(outline["counts"]) < 0 or sum(outline["counts"]) > height * width:
        raise ValueError("a mask's run lengths do not fit its size")
    return coco_mask.frPyObjects(outline, height, width)
