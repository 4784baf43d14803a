"""Fits the check for unusable frames."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image
import torch
from sklearn.covariance import ShrunkCovariance
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from tqdm import tqdm

from perception.datasets import Sample
from perception.errors import InputError
from perception.manifest import GateSpec
from perception.network.backbone import autocast
from perception.network.gate import Gate
from perception.spans import Spans
from perception.training.corpus import Corpus
from perception.training.patterns import pattern
from perception.training.recipe import GateRecipe
from perception.training.trunk import Trunk

log = logging.getLogger(__name__)

_BATCH = 16
_KEPT = 0.99
"""The share of held-out in-body frames that each check must pass."""
_NOVELTY_MARGIN = 1.15
"""Room for other cameras and procedures than those held out."""
_STRANGENESS_MARGIN = 1.55
"""Room for close-ups of instruments. Screens and test patterns lie beyond 2.5."""


def fit_gate(
    recipe: GateRecipe, corpus: Corpus, trunk: Trunk, work: Path, seed: int
) -> tuple[GateSpec, dict[str, Tensor]]:
    random, datasets = np.random.default_rng(seed), list(corpus.sources(recipe.data))
    inside, outside = _sorted(corpus.frames(datasets, "train"), recipe, random)
    held_inside, held_outside = _sorted(corpus.frames(datasets, "val"), recipe, random)
    if len(inside) < 2 or not held_inside:
        raise InputError(f"The gate needs train and val frames, and {', '.join(recipe.data)} has too few.")
    patterns = _patterns(work / "patterns", recipe.patterns, random)
    good = _describe(trunk, [(sample, 1) for sample in inside])
    bad = _describe(trunk, [(each, view) for each in outside for view in range(3)] + [(each, 0) for each in patterns])

    mean = good.mean(dim=0)
    variances, axes = np.linalg.eigh(ShrunkCovariance(shrinkage=0.1).fit(good.numpy()).covariance_)
    whitening = torch.from_numpy(axes / np.sqrt(variances)).float()
    classifier = LogisticRegression(C=0.3, class_weight="balanced", max_iter=1000)
    classifier.fit((torch.cat([good, bad]) - mean).numpy(), [0] * len(good) + [1] * len(bad))
    tensors = {
        "mean": mean,
        "whitening": whitening / ((good - mean) @ whitening).square().mean().sqrt(),
        "direction": torch.from_numpy(classifier.coef_[0]),
        "bias": torch.from_numpy(classifier.intercept_),
    }

    gate, held = Gate(tensors), _describe(trunk, [(sample, 0) for sample in held_inside + held_outside])
    novelty, odds = (float(values.quantile(_KEPT)) for values in gate(held[: len(held_inside)]))
    spec = GateSpec(
        max_novelty=round(novelty * _NOVELTY_MARGIN, 3),
        max_strangeness=round(novelty * _STRANGENESS_MARGIN, 3),
        max_outside=round(max(odds, 0.0), 3),
        operations=sorted({sample.operation for sample in inside + outside}),
    )
    refused = np.array([reason is not None for reason in gate.reasons(held, spec)])
    wrongly, rightly = (f"{each.sum()} of {len(each)}" for each in np.split(refused, [len(held_inside)]))
    log.info("gate: refuses %s validation frames inside the body, and %s outside it", wrongly, rightly)
    return spec, tensors


def _sorted(
    samples: Sequence[Sample], recipe: GateRecipe, random: np.random.Generator
) -> tuple[list[Sample], list[Sample]]:
    """Some of the frames inside the body, and all of those outside."""
    spans = {operation: Spans(each) for operation, each in recipe.outside.items()}
    inside, outside = list[Sample](), list[Sample]()
    for sample in samples:
        is_outside = sample.time is not None and sample.time in spans.get(sample.operation, Spans())
        (outside if is_outside else inside).append(sample)
    return [inside[index] for index in random.permutation(len(inside))[: recipe.frames]], outside


def _patterns(folder: Path, count: int, random: np.random.Generator) -> list[Sample]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for path in paths:
        PIL.Image.fromarray(pattern(random)).save(path)
    return [Sample("patterns", path.stem, "patterns", image=path) for path in paths]


@torch.no_grad()
def _describe(trunk: Trunk, views: Sequence[tuple[Sample, int]]) -> Tensor:
    rows = []
    for first in tqdm(range(0, len(views), _BATCH), "gate", unit="batch", disable=None, leave=False):
        tokens = trunk([trunk.camera.shoot(sample, view) for sample, view in views[first : first + _BATCH]])
        with autocast(trunk.device):
            rows.append(trunk.backbone.describe(tokens).cpu())
    return torch.cat(rows)
