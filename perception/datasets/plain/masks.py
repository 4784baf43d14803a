"""`images/` and `masks/` with the same names, and `classes.txt`."""

from pathlib import Path

from perception.datasets.geometry import Palette, read_classes
from perception.datasets.label_files import find, find_images
from perception.datasets.plain.layout import FrameLayout
from perception.datasets.sample import Sample


class Masks(FrameLayout):
    format = "masks"

    def label_files(self) -> list[Path]:
        return [path for path in find(self.root, "masks") if path.is_dir()]

    def _read(self) -> list[Sample]:
        masks, images = self._by_name("masks"), self._by_name("images")
        if not masks:
            return []
        palette = Palette(read_classes(next(iter(find(self.root, "classes.txt")), self.root / "classes.txt")))
        samples = []
        for name, path in masks.items():
            video, time = self.place(name)
            samples.append(self._sample(video, time=time, image=images.get(name), mask=palette.mask(path)))
        return samples

    def _by_name(self, folder: str) -> dict[Path, Path]:
        """Files by their path inside a folder, all with one suffix so that a JPEG finds its PNG."""
        return {
            path.relative_to(top).with_name(f"{path.stem.removesuffix('_mask')}.png"): path
            for top in find(self.root, folder)
            for path in find_images(top, "**/*")
        }
