"""COCO JSON files, which several datasets and most labelling tools write."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from perception import masks
from perception.datasets.geometry import BACKGROUND, fractional_box
from perception.datasets.label_files import entry, read_json
from perception.datasets.names import label_name
from perception.datasets.sample import IGNORE, LabelledBox, Mask

MAX_SIDE = 16_384


@dataclass(slots=True)
class CocoImage:
    record: dict[str, Any]
    name: Path
    annotations: list[dict[str, Any]] = field(default_factory=list)


class CocoFile:
    def __init__(self, path: Path, document: Any = None) -> None:
        self.path = path
        self.document = read_json(path) if document is None else document
        with entry(path, "top level"):
            self.categories = self.names("categories")
            records, annotations = list(self.document["images"]), list(self.document.get("annotations", ()))
        images: dict[Any, CocoImage] = {}
        for number, record in enumerate(records):
            with entry(path, f"images[{number}]"):
                if record["id"] in images:
                    raise ValueError(f"id {record['id']} is used twice")
                images[record["id"]] = CocoImage(record, Path(record["file_name"].replace("\\", "/")))
        for number, annotation in enumerate(annotations):
            with entry(path, f"annotations[{number}]"):
                for key, known in (("image_id", images), ("category_id", self.categories)):
                    if annotation[key] not in known:
                        raise ValueError(f"{key} {annotation[key]!r} is not listed")
                images[annotation["image_id"]].annotations.append(annotation)
        self.images = list(images.values())

    def names(self, key: str) -> dict[int, str]:
        with entry(self.path, key):
            return {category["id"]: label_name(category["name"]) for category in self.document.get(key, ())}

    def label(self, annotation: dict[str, Any]) -> str:
        return self.categories[annotation["category_id"]]

    def boxes(self, image: CocoImage, labels: Sequence[str]) -> tuple[LabelledBox, ...]:
        with entry(self.path, f"image {image.name}"):
            size = float(image.record["width"]), float(image.record["height"])
            drawn = [
                (self.label(item), map(float, item["bbox"])) for item in image.annotations if self.label(item) in labels
            ]
            return tuple(LabelledBox(name, fractional_box(x, y, x + w, y + h, *size)) for name, (x, y, w, h) in drawn)

    def mask(self, image: CocoImage, labels: Sequence[str]) -> Mask:
        classes = (BACKGROUND, *labels)
        outlines = [(self.label(item), item) for item in image.annotations if self.label(item) in labels]
        return Mask(classes, partial(_draw, self.path, image, classes, outlines))


def _draw(
    path: Path, image: CocoImage, classes: tuple[str, ...], outlines: list[tuple[str, dict[str, Any]]]
) -> NDArray[np.uint8]:
    """Paint the largest outline first, so that one lying on another stays visible."""
    with entry(path, f"image {image.name}"):
        height, width = int(image.record["height"]), int(image.record["width"])
        if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE and len(classes) <= IGNORE):
            raise ValueError(f"masks can be {MAX_SIDE} pixels a side and hold {IGNORE - 1} classes")
        rles = [(classes.index(label), _rle(item, height, width)) for label, item in outlines]
        indices = np.zeros((height, width), np.uint8)
        for index, rle in sorted(rles, key=lambda pair: -int(coco_mask.area(pair[1]))):
            indices[masks.decode(rle)] = index
        return indices


def _rle(annotation: dict[str, Any], height: int, width: int) -> Any:
    outline = annotation.get("segmentation")
    if not outline:
        raise ValueError(f"annotation {annotation.get('id')} has no segmentation, though others of its category do")
    if isinstance(outline, list):
        if any(len(polygon) < 6 or len(polygon) % 2 for polygon in outline):
            raise ValueError("a polygon needs three or more x, y pairs")
        polygons = [np.clip(np.array(polygon, float), -MAX_SIDE, MAX_SIDE).tolist() for polygon in outline]
        return coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))
    if list(outline["size"]) != [height, width]:
        raise ValueError(f"a mask's size is {outline['size']}, but the image's is {[height, width]}")
    return coco_mask.frPyObjects(outline, height, width) if isinstance(outline["counts"], list) else outline
