"""ROBUST-MIS 2019: instruments, without their types, in three colorectal procedures."""

from collections import defaultdict
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from perception.datasets.dataset import Dataset
from perception.datasets.geometry import BACKGROUND, mask_values
from perception.datasets.label_files import find, find_images, last_number, open_image
from perception.datasets.sample import Mask, Sample

FPS = 25
_SHORT_NAMES = {"proctocolectomy": "prokto", "rectal": "rektum", "sigmoid": "sigma"}


class RobustMis(Dataset):
    """Reads the published `SURGERY/CASE/FRAME/raw.png` folders, or `images` and `masks`."""

    format = "robustmis"
    aliases = ("robustmis2019",)
    markers = ("Training/*/*/*/raw.png",)
    procedure = "colorectal_surgery"

    @cached_property
    def _frames(self) -> dict[str, dict[int, tuple[Path, Path]]]:
        frames: dict[str, dict[int, tuple[Path, Path]]] = defaultdict(dict)
        for image in find_images(self.root, "images/*/*"):
            video = image.parent.name
            frames[video][last_number(image)] = image, self.root / "masks" / video / f"{image.stem}.png"
        for image in find(self.root, "Training/*/*/*/raw.png") + find(self.root, "Testing/*/*/*/*/raw.png"):
            surgery, case = image.parts[-4].lower().replace("_", " ").split()[0], image.parts[-3]
            video = _SHORT_NAMES.get(surgery, surgery) + case
            frames[video][last_number(image.parent)] = image, image.with_name("instrument_instances.png")
        return frames

    def videos(self) -> list[str]:
        return list(self._frames)

    def samples(self, video: str) -> list[Sample]:
        return [
            self._sample(
                video,
                time=frame / FPS,
                image=image,
                mask=Mask((BACKGROUND, "instrument"), partial(_instruments, image, mask)),
            )
            for frame, (image, mask) in sorted(self._frames[video].items())
        ]


def _instruments(image: Path, mask: Path) -> NDArray[np.uint8]:
    if image.name == "raw.png" and not mask.exists():  # As published, a frame without instruments has no mask.
        with open_image(image) as picture:
            return np.zeros((picture.height, picture.width), np.uint8)
    return (mask_values(mask) > 0).astype(np.uint8)
