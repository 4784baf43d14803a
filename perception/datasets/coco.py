"""COCO JSON files, which several datasets and most labelling tools write."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from perception.datasets.geometry import fractional_box
from perception.datasets.label_files import entry, read_json
from perception.datasets.names import label_name
from perception.datasets.sample import LabelledBox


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
