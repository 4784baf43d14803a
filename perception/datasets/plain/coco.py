"""COCO JSON. A category with outlines is segmented; one with only boxes, or a known instrument, is detected."""

from functools import cached_property
from pathlib import Path

from perception.datasets.as_evidence import checked_span
from perception.datasets.cholec80 import INSTRUMENTS
from perception.datasets.coco import CocoFile, CocoImage
from perception.datasets.dataset import flags_of
from perception.datasets.label_files import entry, existing, find, read_json
from perception.datasets.plain.layout import FrameLayout
from perception.datasets.sample import Sample
from perception.errors import InputError
from perception.evidence import DETECTION


class Coco(FrameLayout):
    format = "coco"

    def label_files(self) -> list[Path]:
        if self.file:
            return [self.file]
        return [path for path in find(self.root, "*.json") + find(self.root, "annotations/*.json") if _is_coco(path)]

    @cached_property
    def _files(self) -> list[CocoFile]:
        return [CocoFile(path) for path in self.label_files()]

    def _read(self) -> list[Sample]:
        items = [
            (file.label(item), item) for file in self._files for image in file.images for item in image.annotations
        ]
        outlined = {label for label, item in items if item.get("segmentation")}
        boxed = {label for label, _ in items} - {label for label, item in items if not item.get("bbox")}
        samples = []
        for file in self._files:
            names = list(dict.fromkeys(file.categories.values()))
            unused = set(names) - {label for label, _ in items}
            segmented = [name for name in names if name in outlined or (outlined and name in unused - set(INSTRUMENTS))]
            detected = [name for name in names if name not in segmented or (name in INSTRUMENTS and name in boxed)]
            samples += [self._read_image(file, image, segmented, detected) for image in file.images]
        return samples

    def _read_image(self, file: CocoFile, image: CocoImage, segmented: list[str], detected: list[str]) -> Sample:
        video, time = self.place(image.name)
        with entry(file.path, f"image {image.name}"):
            record = image.record
            video = str(record.get("video", record.get("video_id", video)))
            frame = record.get("frame", record.get("frame_id"))
            time = float(record["time"]) if "time" in record else time if frame is None else frame / self.options.fps
            if time is not None:
                checked_span(time, time + 1)
            # What an export could not rule out must not be read back as absent.
            unknown = {file.categories[number] for number in record.get("unknown_category_ids", ())}
        unknown -= {file.label(item) for item in image.annotations}
        segmented, detected = ([name for name in names if name not in unknown] for names in (segmented, detected))
        boxes = file.boxes(image, detected) if detected else None
        return self._sample(
            video,
            time=time,
            image=existing(self.root / image.name) or existing(self.root / "images" / image.name),
            labels={} if boxes is None else {DETECTION: flags_of(detected, (box.label for box in boxes))},
            boxes=boxes,
            mask=file.mask(image, segmented) if segmented else None,
        )


def _is_coco(path: Path) -> bool:
    try:
        document = read_json(path)
    except InputError:
        return True  # Reading it for its labels then says where it is broken.
    return isinstance(document, dict) and "images" in document
