"""The EndoVis robotic segmentation challenges. Their frames are numbered but carry no times."""

from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from perception.datasets.dataset import Dataset
from perception.datasets.geometry import BACKGROUND, Palette, mask_values
from perception.datasets.label_files import entry, find, find_images, natural_order, read_json
from perception.datasets.names import label_name
from perception.datasets.sample import Mask, Sample
from perception.errors import InputError

TYPES_2017 = (
    "bipolar_forceps",
    "prograsp_forceps",
    "large_needle_driver",
    "vessel_sealer",
    "grasping_retractor",
    "monopolar_curved_scissors",
)


class _EndoVis(Dataset):
    procedure = "porcine_robotic_surgery"
    sequences: ClassVar[str]

    @cached_property
    def _folders(self) -> dict[str, list[Path]]:
        """A sequence can be in several downloads, as the test frames continue the training ones."""
        folders: dict[str, list[Path]] = {}
        for depth in ("", "*/", "*/*/"):
            for frames in find(self.root, f"{depth}{self.sequences}/left_frames"):
                folders.setdefault(frames.parent.name, []).append(frames.parent)
        return folders

    def videos(self) -> list[str]:
        return sorted(self._folders, key=natural_order)


class EndoVis2017(_EndoVis):
    """Masks by instrument type. The parts (shaft, wrist, claspers) are merged."""

    format = "endovis2017"
    aliases = ("endovis17",)
    sequences = "instrument_dataset_*"
    markers = (f"{sequences}/ground_truth", f"*/{sequences}/ground_truth")

    def samples(self, video: str) -> list[Sample]:
        classes = (BACKGROUND, *TYPES_2017, "other_instrument")
        return [
            self._sample(video, image=image, mask=Mask(classes, partial(_merge_types, parts)))
            for folder in self._folders[video]
            for image in find_images(folder / "left_frames")
            if (parts := find(folder, f"ground_truth/*/{image.name}"))
        ]


def _merge_types(parts: list[Path]) -> NDArray[np.uint8]:
    layers = []
    for path in parts:
        name = label_name(path.parent.name)
        index = next((n for n, kind in enumerate([*TYPES_2017, "other"], 1) if kind in name), None)
        if index is None:
            raise InputError(f"{path.parent} is not named after a known instrument type.")
        layers.append(np.where(mask_values(path) > 0, index, 0).astype(np.uint8))
    return np.maximum.reduce(layers)


class EndoVis2018(_EndoVis):
    """Colour masks in each sequence's `labels` folder, decoded by `labels.json`."""

    format = "endovis2018"
    aliases = ("endovis18",)
    sequences = "seq_*"
    markers = (f"{sequences}/left_frames", f"*/{sequences}/left_frames")

    def samples(self, video: str) -> list[Sample]:
        samples = []
        for folder in self._folders[video]:
            palette = self._palette(folder)
            for image in find_images(folder / "left_frames"):
                if (mask := folder / "labels" / image.name).exists():
                    samples.append(self._sample(video, image=image, mask=palette.mask(mask)))
        return samples

    def _palette(self, folder: Path) -> Palette:
        candidates = [parent / "labels.json" for parent in (folder, folder.parent, self.root)]
        path = next((path for path in candidates if path.exists()), candidates[-1])
        document = read_json(path)
        with entry(path, "classes"):
            names = {
                int.from_bytes(item["color"][:3]): label_name(item["name"]) if item["classid"] else BACKGROUND
                for item in (document["classes"] if isinstance(document, dict) else document)
            }
        return Palette(names, ignore=(), colour=True)
