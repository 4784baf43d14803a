"""Boxes and masks as a COCO file, written a few minutes of the case at a time."""

import json
from collections.abc import Iterator
from typing import IO, Any

from pycocotools import mask as coco_mask

from perception import masks
from perception.errors import InputError
from perception.evidence import DETECTION, SEGMENTATION, Shape
from surgeye.exports.shapes import shapes_between
from surgeye.exports.watch import Watch
from surgeye.service import Service

NOMINAL_SIDE = 1000
"""A case without footage has no size, so its boxes and masks are given in thousandths of the frame."""
_WINDOW = 300


def write_coco(service: Service, case_id: str, file: IO[bytes], watch: Watch) -> None:
    case, timeline = service.case(case_id), service.timeline(case_id)
    width, height = case.width or NOMINAL_SIDE, case.height or NOMINAL_SIDE
    kinds = [(task, label) for task in (DETECTION, SEGMENTATION) for label in timeline.labels.get(task, [])]
    categories = {kind: number for number, kind in enumerate(kinds, 1)}
    images: dict[float, int] = {}

    def shapes() -> Iterator[Shape]:
        for start in range(0, int(case.duration) + 1, _WINDOW):
            yield from (s for s in shapes_between(service.store, timeline, start, start + _WINDOW) if s.start >= start)

    def describe(time: float) -> dict[str, Any]:
        """COCO takes whatever is not annotated for background, so an image lists what is not ruled out in it."""
        unknown = [n for kind, n in categories.items() if time not in timeline.lane(*kind).seen]
        size = {"width": width, "height": height}
        return {"file_name": f"{case.id}/{time:09.3f}.jpg", **size, "time": time, "unknown_category_ids": unknown}

    for number, shape in enumerate(shapes(), 1):
        watch.check()
        image = images.setdefault(shape.start, len(images) + 1)
        ids = {"id": number, "image_id": image, "category_id": categories[shape.task, shape.label]}
        lead = '{"annotations": [\n' if number == 1 else ",\n"
        file.write((lead + json.dumps(ids | _annotation(shape, width, height))).encode())
    if not images:
        raise InputError("This case has no boxes or masks.")
    rest = {
        "info": {"description": f"SurgEye case {case.id}", "sources": [source.title for source in timeline.sources]},
        "licenses": [],
        "categories": [{"id": n, "name": label, "supercategory": task} for (task, label), n in categories.items()],
        "images": [{"id": n} | describe(time) for time, n in images.items()],
    }
    file.write(f"\n], {json.dumps(rest).removeprefix('{')}\n".encode())


def _annotation(shape: Shape, width: int, height: int) -> dict[str, Any]:
    x1, y1, x2, y2 = shape.box
    box = [round(value, 2) for value in (x1 * width, y1 * height, (x2 - x1) * width, (y2 - y1) * height)]
    fields = {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0, "score": round(shape.score, 4)}
    if shape.track is not None:
        fields["track_id"] = shape.track
    if shape.mask is None:
        return fields
    mask = masks.resize(shape.mask, height, width)
    return fields | {"segmentation": mask, "area": int(coco_mask.area(dict(mask)))}
