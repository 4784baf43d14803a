"""Endoscapes2023: hepatocystic anatomy and the three criteria of the critical view of safety."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from perception.datasets.coco import CocoFile
from perception.datasets.dataset import Dataset
from perception.datasets.geometry import BACKGROUND, Palette
from perception.datasets.label_files import entry, existing, find, find_images, last_number, natural_order
from perception.datasets.sample import IGNORE, Flags, Sample
from perception.datasets.table import Table

FPS = 25
CVS = "cvs"
CRITERIA = ("two_structures", "hepatocystic_triangle_cleared", "cystic_plate_exposed")
CLASSES = (
    BACKGROUND,
    "cystic_plate",
    "hepatocystic_triangle",
    "cystic_artery",
    "cystic_duct",
    "gallbladder",
    "instrument",
)


@dataclass(slots=True)
class _Frame:
    image: Path | None = None
    mask: Path | None = None
    labels: dict[str, Flags] = field(default_factory=dict)


class Endoscapes(Dataset):
    """Reads the published `train`, `val`, `test` and `semseg` folders, or `images`, `masks` and `cvs.csv`."""

    format = "endoscapes"
    aliases = ("endoscapes2023",)
    markers = ("*/annotation_ds_coco.json", "cvs.csv")
    procedure = "cholecystectomy"
    palette = Palette(dict(enumerate(CLASSES)), ignore=(7, IGNORE))  # One published mask has a stray 7.

    @cached_property
    def _frames(self) -> dict[str, dict[int, _Frame]]:
        frames: dict[str, dict[int, _Frame]] = defaultdict(lambda: defaultdict(_Frame))

        def at(path: Path) -> _Frame:
            video = path.stem.partition("_")[0] if "_" in path.stem else path.parent.name
            return frames[video][last_number(path)]

        for path in find_images(self.root, "masks/*/*") + find_images(self.root, "semseg/*"):
            at(path).mask = path
        for path in find(self.root, "cvs.csv"):
            for row in Table(path, ["video", "frame", "c1", "c2", "c3"]):
                votes = [row.number(column) for column in ("c1", "c2", "c3")]
                if not all(0 <= vote <= 1 for vote in votes):
                    raise row.error("C1 to C3 are shares of the votes, from 0 to 1.")
                frames[str(row.integer("video"))][row.integer("frame")].labels[CVS] = _majority(votes)
        for path in find(self.root, "*/annotation_ds_coco.json"):
            for image in CocoFile(path).images:
                with entry(path, f"image {image.name}"):
                    at(image.name).labels[CVS] = _majority(image.record["ds"])
                    at(image.name).image = at(image.name).image or existing(path.parent / image.name)
        for path in find_images(self.root, "images/*/*") + find_images(self.root, "*_seg/*.jpg"):
            at(path).image = path
        return frames

    def videos(self) -> list[str]:
        return sorted(self._frames, key=natural_order)

    def samples(self, video: str) -> list[Sample]:
        return [
            self._sample(
                video,
                time=number / FPS,
                image=frame.image,
                labels=frame.labels,
                mask=self.palette.mask(frame.mask) if frame.mask else None,
            )
            for number, frame in sorted(self._frames[video].items())
            if frame.labels or frame.mask
        ]


def _majority(votes: Iterable[float]) -> Flags:
    return {criterion: vote > 0.5 for criterion, vote in zip(CRITERIA, votes, strict=True)}
