"""Draws a run's batches. They depend only on the seed, so a resumed run sees what it would have seen."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import Dataset

from perception.datasets import IGNORE, Sample
from perception.training.examples import Examples
from perception.training.recipe import PathwayRecipe
from perception.training.trunk import Camera, Shot
from perception.training.views import warp_boxes, warp_mask

_MIN_VISIBLE = 0.25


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
        self, examples: Examples, recipe: PathwayRecipe, camera: Camera, seed: int, process: int, processes: int
    ) -> None:
        self.examples, self.recipe, self.camera = examples, recipe, camera
        draws = _draw(examples.chances, recipe.steps * recipe.batch * processes, np.random.default_rng(seed))
        self.draws = draws.reshape(recipe.steps, processes, recipe.batch, 2)[:, process]

    def __len__(self) -> int:
        return len(self.draws)

    def __getitem__(self, step: int) -> Batch:
        examples, segmenting = self.examples, self.recipe.decoder == "masks"
        indices = self.draws[step, :, 0]
        shots, boxes, masks = [], [], []
        for index, repeat in self.draws[step].tolist():
            sample = examples.train[index]
            views = examples.sources[sample.dataset].views
            shot = self.camera.shoot(sample, 1 + (repeat % views if views else repeat), segmenting, bool(views))
            shots.append(shot)
            boxes.append(self._boxes(sample, shot) if self.recipe.decoder == "boxes" else None)
            if segmenting:
                masks.append(self._masks(sample, shot, examples.targets[index]))
        targets, auxiliary = (torch.from_numpy(array[indices]) for array in (examples.targets, examples.auxiliary))
        return Batch(shots, targets, auxiliary, boxes, torch.stack(masks) if masks else None)

    def _boxes(self, sample: Sample, shot: Shot) -> Tensor | None:
        if sample.boxes is None:
            return None
        names = self.examples.pathway.names
        known = [each for each in sample.boxes if each.label in names]
        corners, visible = warp_boxes(np.array([each.box for each in known]).reshape(-1, 4), shot.warp)
        rows = np.column_stack([[names.index(each.label) for each in known], corners])
        return torch.from_numpy(rows[visible >= _MIN_VISIBLE]).float()

    def _masks(self, sample: Sample, shot: Shot, presence: NDArray[np.float32]) -> Tensor:
        height, width = (side // 4 for side in self.camera.size)
        if sample.mask is None:
            return torch.from_numpy(np.where(presence == 0, presence, np.nan))[:, None, None].expand(-1, height, width)
        classes = warp_mask(sample.mask.load(), shot.warp, (2 * height, 2 * width), IGNORE)
        table = mask_targets(sample.mask.classes, self.examples.pathway.names, self.recipe.groups)
        return F.avg_pool2d(torch.from_numpy(table[classes]).permute(2, 0, 1), 2)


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
