"""Boxes and masks as COCO: a file of exact masks, or a zip of pictures and polygons for annotation tools."""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import cv2
import numpy as np
import PIL.Image
from pycocotools import mask as coco_mask

from perception import masks
from perception.errors import InputError
from perception.evidence import DETECTION, SEGMENTATION, Rle, Shape
from perception.spans import Spans
from surgeye.exports.footage import Footage
from surgeye.exports.provenance import provenance
from surgeye.exports.shapes import shapes_between
from surgeye.exports.watch import Watch
from surgeye.service import Service

NOMINAL_SIDE = 1000
"""A case without footage has no size, so its boxes and masks are given in thousandths of the frame."""
_WINDOW = 300
_STRAY_PIXELS = 0.75
"""How far a polygon may leave its mask's edge, so that it has few enough points to edit."""


def write_coco(service: Service, case_id: str, file: IO[bytes], watch: Watch) -> None:
    case = service.case(case_id)
    _write(service, case_id, file, watch, (case.width or NOMINAL_SIDE, case.height or NOMINAL_SIDE), dict, Spans())


def write_coco_pictures(service: Service, case_id: str, file: IO[bytes], watch: Watch) -> None:
    """In the layout that CVAT imports. Label Studio takes no run-length masks, so these become polygons."""
    case = service.case(case_id)
    if not case.parts:
        raise InputError("This case has no footage to take pictures from. Export it as coco.")
    footage = Footage(service, case.id, 0.0, case.duration, watch)
    with tempfile.TemporaryFile() as labels, ZipFile(file, "w") as archive:
        times = _write(service, case.id, labels, watch, footage.size, _polygons, footage.hidden)
        for time, image in footage.stills(times):
            with archive.open(f"images/default/{_file_name(case.id, time)}", "w") as target:
                PIL.Image.fromarray(image).save(target, "JPEG", quality=92)
        archive.compression = ZIP_DEFLATED
        labels.seek(0)
        with archive.open("annotations/instances_default.json", "w", force_zip64=True) as target:
            shutil.copyfileobj(labels, target)
        if procedure := service.timeline(case.id).procedure.name:
            archive.writestr("dataset.toml", f"procedure = {json.dumps(procedure, ensure_ascii=False)}\n")


def _write(
    service: Service,
    case_id: str,
    file: IO[bytes],
    watch: Watch,
    size: tuple[int, int],
    outline: Callable[[Rle], object],
    hidden: Spans,
) -> list[float]:
    """Writes a few minutes of the case at a time, and gives the times of its images."""
    case, timeline = service.case(case_id), service.timeline(case_id)
    tasks: dict[str, list[str]] = defaultdict(list)
    for task in (DETECTION, SEGMENTATION):
        for label in timeline.labels.get(task, []):
            tasks[label].append(task)
    categories = {label: number for number, label in enumerate(tasks, 1)}
    images: dict[float, int] = {}

    def shapes() -> Iterator[Shape]:
        for start in range(0, int(case.duration) + 1, _WINDOW):
            found = shapes_between(service.store, timeline, start, start + _WINDOW)
            yield from (shape for shape in found if shape.start >= start and shape.start not in hidden)

    def describe(time: float) -> dict[str, Any]:
        """COCO takes whatever is not annotated for background, so an image lists what is not ruled out in it."""
        unseen = (label for label in tasks if any(time not in timeline.lane(task, label).seen for task in tasks[label]))
        fields = {"file_name": _file_name(case.id, time), "width": size[0], "height": size[1], "time": time}
        return fields | {"unknown_category_ids": [categories[label] for label in unseen]}

    for number, shape in enumerate(shapes(), 1):
        watch.check()
        image = images.setdefault(shape.start, len(images) + 1)
        ids = {"id": number, "image_id": image, "category_id": categories[shape.label]}
        lead = '{"annotations": [\n' if number == 1 else ",\n"
        file.write((lead + json.dumps(ids | _annotation(shape, *size, outline))).encode())
    if not images:
        raise InputError("This case has no boxes or masks.")
    rest = {
        "info": {
            "description": f"SurgEye case {case.id}",
            "sources": [source.title for source in timeline.sources],
            "provenance": provenance(service.store, case.id).model_dump(mode="json"),
        },
        "licenses": [],
        "categories": [{"id": n, "name": label, "supercategory": tasks[label][0]} for label, n in categories.items()],
        "images": [{"id": n} | describe(time) for time, n in images.items()],
    }
    file.write(f"\n], {json.dumps(rest).removeprefix('{')}\n".encode())
    return list(images)


def _file_name(case_id: str, time: float) -> str:
    """Other tools drop folders and unknown fields, so the name alone says which case and moment it shows."""
    return f"{case_id}_{round(1000 * time):09d}ms.jpg"


def _annotation(shape: Shape, width: int, height: int, outline: Callable[[Rle], object]) -> dict[str, Any]:
    x1, y1, x2, y2 = (round(value * side, 2) for value, side in zip(shape.box, (width, height) * 2, strict=True))
    box = [x1, y1, round(x2 - x1, 2), round(y2 - y1, 2)]
    fields = {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0, "score": round(shape.score, 4)}
    if shape.track is not None:
        fields["track_id"] = shape.track
    if shape.mask is not None:
        mask = masks.resize(shape.mask, height, width)
        if drawn := outline(mask):
            return fields | {"segmentation": drawn, "area": int(coco_mask.area(dict(mask)))}
    # pycocotools and most trainers need a segmentation on every annotation.
    return fields | {"segmentation": [[x1, y1, x2, y1, x2, y2, x1, y2]], "box_only": True}


def _polygons(mask: Rle) -> list[list[int]]:
    """A ring for each part. COCO has no holes, so each is joined to its ring by a seam of no width."""
    # Contours pass through the centres of pixels. At twice the size, they round to the pixels' corners.
    doubled = masks.decode(mask).astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = {}
    for index in sorted(range(len(contours)), key=lambda index: hierarchy[0, index, 3]):
        corners = (contours[index] + 1) // 2
        simple = cv2.approxPolyDP(corners, _STRAY_PIXELS, closed=True)
        points = (simple if len(simple) > 3 else corners)[:, 0]
        if (parent := hierarchy[0, index, 3]) < 0:
            rings[index] = points
        else:
            ring = rings[parent]
            at = int(np.abs(ring - points[0]).sum(axis=1).argmin())
            rings[parent] = np.concatenate([ring[: at + 1], points, points[:1], ring[at:]])
    return [ring.ravel().tolist() for ring in rings.values()]
