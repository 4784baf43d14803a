"""Draws a run's batches. They depend only on the seed, so a resumed run sees what it would have seen."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import Dataset

from perception.datasets import IGNORE, Sample
from perception.stage import Image
from perception.training.disguise import haze
from perception.training.examples import Examples, as_drawn
from perception.training.pasting import BoxPaster, MaskPaster, Rows
from perception.training.recipe import PathwayRecipe
from perception.training.trunk import Camera, Shot
from perception.training.views import warp_boxes, warp_mask

_MIN_VISIBLE = 0.25
_HAZY = 0.2
"""The share of pasted views that also get smoke, which is otherwise easily taken for grey metal."""


@dataclass(frozen=True, slots=True)
class Batch:
    """NaN marks a target that is unknown."""

    shots: list[Shot]
    targets: Tensor
    auxiliary: Tensor
    boxes: list[Tensor | None]
    """Per frame, rows of label index and corners; None where no boxes were drawn."""
    masks: Tensor | None
    """(frames, labels, height / 4, width / 4): the share of each cell that a label covers."""


class Batches(Dataset[Batch]):
    """The batch of each step, for one of several processes."""

    def __init__(
        self,
        examples: Examples,
        recipe: PathwayRecipe,
        camera: Camera,
        pixels: bool,
        seed: int,
        process: int,
        processes: int,
    ) -> None:
        self.pixels = pixels
        self.examples, self.recipe, self.camera, self.seed = examples, recipe, camera, (seed, process)
        draws = _draw(examples.chances, recipe.steps * recipe.batch * processes, np.random.default_rng(seed))
        self.draws = draws.reshape(recipe.steps, processes, recipe.batch, 2)[:, process]

    def __len__(self) -> int:
        return len(self.draws)

    def __getitem__(self, step: int) -> Batch:
        examples, segmenting = self.examples, self.recipe.decoder == "masks"
        indices, random = self.draws[step, :, 0], np.random.default_rng([*self.seed, step])
        targets, shots, boxes, masks = examples.targets[indices], [], [], []
        for (index, repeat), own in zip(self.draws[step].tolist(), targets, strict=True):
            sample, pasting = examples.train[index], random.random() < self.recipe.pasting
            views = None if pasting else examples.sources[sample.dataset].views
            shot = self.camera.shoot(sample, 1 + (repeat % views if views else repeat), self.pixels, bool(views))
            rows = self._boxes(as_drawn(sample, examples.sources), shot) if self.recipe.decoder == "boxes" else None
            planes = self._planes(sample, shot.warp, own) if segmenting else None
            if pasting and shot.pixels is not None:
                pixels = shot.pixels.numpy()
                if planes is None:
                    rows = self._paste_boxes(sample, shot, pixels, own, rows, random)
                else:
                    self._mask_paster(pixels, planes, random)
                if random.random() < _HAZY:
                    pixels[:] = haze(pixels, random)
            shots.append(shot)
            boxes.append(None if rows is None else torch.from_numpy(rows).float())
            if planes is not None:
                masks.append(F.avg_pool2d(torch.from_numpy(planes).permute(2, 0, 1), 2))
        auxiliary = torch.from_numpy(examples.auxiliary[indices])
        return Batch(shots, torch.from_numpy(targets), auxiliary, boxes, torch.stack(masks) if masks else None)

    def _boxes(self, sample: Sample, shot: Shot) -> Rows | None:
        if sample.boxes is None:
            return None
        names = self.examples.pathway.names
        known = [each for each in sample.boxes if each.label in names]
        corners, visible = warp_boxes(np.array([each.box for each in known]).reshape(-1, 4), shot.warp)
        return np.column_stack([[names.index(each.label) for each in known], corners])[visible >= _MIN_VISIBLE]

    def _paste_boxes(
        self, sample: Sample, shot: Shot, pixels: Image, flags: NDArray, rows: Rows | None, random: np.random.Generator
    ) -> Rows | None:
        """Changes `pixels` and `flags`, and gives the boxes if the frame had any. Only its flags learn from others."""
        if (taken := self._boxes(sample, shot)) is None:
            taken = np.empty((0, 5))
            flags[flags == 1] = np.nan  # A piece may cover what has no box.
        added = self._box_pasters[rows is None](pixels, taken, random)
        flags[added[:, 0].astype(int)] = 1
        return None if rows is None else np.vstack([rows, added])

    def _planes(self, sample: Sample, warp: NDArray[np.float64], presence: NDArray | None = None) -> NDArray:
        """(height / 2, width / 2, labels)."""
        names, size = self.examples.pathway.names, (self.camera.size[0] // 4 * 2, self.camera.size[1] // 4 * 2)
        if sample.mask is None:
            return np.full((*size, len(names)), np.where(presence == 0, 0, np.nan), np.float32)
        classes = warp_mask(sample.mask.load(), warp, size, IGNORE)
        return mask_targets(sample.mask.classes, names, self.recipe.groups)[classes]

    @cached_property
    def _box_pasters(self) -> list[BoxPaster]:
        """One for the boxes that are drawn to the pathway's rules, and one for all."""
        train, names = self.examples.train, self.examples.pathway.names
        donors = [as_drawn(sample, self.examples.sources) for sample in train], train
        return [BoxPaster(each, names, self.recipe.pasted or names, self.camera.size) for each in donors]

    @cached_property
    def _mask_paster(self) -> MaskPaster:
        names = self.examples.pathway.names
        columns = [index for index, name in enumerate(names) if name in (self.recipe.pasted or names)]
        return MaskPaster(self.examples.train, self.examples.chances, columns, self._planes)


def mask_targets(classes: Sequence[str], names: Sequence[str], groups: Mapping[str, Sequence[str]]) -> NDArray:
    """For each mask value, whether such a pixel is each label, is not, or may be (NaN).

    A dataset's background may hide a label that it does not outline. Its other classes cannot, unless they include it.
    """
    table = np.full((256, len(names)), np.nan, np.float32)
    for column, name in enumerate(names):
        members = {name, *groups.get(name, ())}
        for value, outlined in enumerate(classes):
            if outlined in members:
                table[value, column] = 1
            elif not members.isdisjoint(classes) or (value and name not in groups.get(outlined, ())):
                table[value, column] = 0
    return table


def _draw(chances: NDArray[np.float64], count: int, random: np.random.Generator) -> NDArray[np.int64]:
    """Rows of a frame's index and how often it was drawn before. Each frame gets its due, give or take one draw."""
    marks = (np.arange(count) + random.random()) / count
    indices = random.permutation(np.searchsorted(np.cumsum(chances), marks).clip(max=len(chances) - 1))
    before: Counter[int] = Counter()
    rows = []
    for index in indices.tolist():
        rows.append((index, before[index]))
        before[index] += 1
    return np.array(rows)
