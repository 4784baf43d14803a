"""Fits the check that a recording shows the pack's procedure."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from torch import Tensor
from torch.nn.functional import normalize
from tqdm import tqdm

from perception.datasets import Sample
from perception.errors import InputError
from perception.manifest import GateSpec, RecogniserSpec
from perception.network.backbone import autocast
from perception.network.gate import OUTSIDE, Gate
from perception.network.recogniser import Recogniser
from perception.procedure_names import same_procedure
from perception.training import disguise
from perception.training.corpus import Corpus
from perception.training.recipe import RecogniserRecipe
from perception.training.trunk import Trunk

log = logging.getLogger(__name__)

_BATCH = 16
_APART = 4.0
"""Frames that are fewer seconds apart than this are near copies."""
_MOST_VIEWS = 4
_HELD_OWN, _HELD_OTHERS = 300, 60
_TYPICAL = 768
"""How many typical patches stand for each side."""
_PATCHES = 40
"""How many of each frame's patches those are found from."""

Views = Sequence[tuple[Sample, int]]


@dataclass(frozen=True)
class Sides:
    """Views of the procedure and of the others, to learn from and held out."""

    procedure: str
    own: Views
    others: Views
    held_own: Views
    held_others: Views


def choose_views(recipe: RecogniserRecipe, procedure: str, corpus: Corpus, seed: int) -> Sides | None:
    """None if the data folder lacks the optional datasets that would show another procedure."""
    datasets = list(corpus.sources(recipe.data))
    shown = {name: corpus.folder[name].procedure for name in datasets}
    if unnamed := [name for name in datasets if not shown[name]]:
        raise InputError(f"The recogniser needs the procedure of {unnamed[0]}. State it in its dataset.toml.")
    own = [name for name in datasets if same_procedure(str(shown[name]), procedure)]
    others = [name for name in datasets if name not in own]
    if not others and len(datasets) < len(recipe.data):
        log.warning("Going on without a recogniser, as no dataset shows another procedure than %s.", procedure)
        return None

    def frames(names: Sequence[str], split: str, count: int) -> list[Sample]:
        return _spread(corpus.frames(names, split), count, np.random.default_rng(seed))

    sides = Sides(
        procedure,
        _views(frames(own, "train", recipe.frames), recipe.frames),
        _views(frames(others, "train", recipe.other_frames), recipe.other_frames),
        [(sample, 0) for sample in frames(own, "val", _HELD_OWN)],
        [(sample, 0) for sample in frames(others, "val", _HELD_OTHERS)],
    )
    if not (sides.own and sides.others and sides.held_own):
        raise InputError(f"The recogniser needs train and val frames of {procedure}, and train frames of another.")
    return sides


def fit_recogniser(
    recipe: RecogniserRecipe, sides: Sides, trunk: Trunk, gate: tuple[Gate, GateSpec] | None, seed: int
) -> tuple[RecogniserSpec, dict[str, Tensor]]:
    own, others, held_own, held_others = (
        _patches(trunk, views, gate) for views in (sides.own, sides.others, sides.held_own, sides.held_others)
    )
    if min(len(own), len(others), len(held_own)) < 2:
        raise InputError("The recogniser has too few frames that are inside the body.")
    tensors = fit(own, others, seed)
    recogniser = Recogniser(tensors)
    scores = [torch.cat([recogniser(batch) for batch in held.split(_BATCH)]) for held in (held_own, held_others)]
    # The bars come from the procedure's own frames. The others that it will meet are not those that it learnt from.
    missed = {"accept": 1 - recipe.kept, "accept_alone": 1 - recipe.kept_alone, "reject": (1 - recipe.kept) / 2}
    bars = {name: round(float(scores[0].quantile(share)), 3) for name, share in missed.items()}
    operations = sorted({sample.operation for sample, _ in chain(sides.own, sides.others)})
    spec = RecogniserSpec.model_validate({"procedure": sides.procedure, "operations": operations, **bars})
    rightly, wrongly = (f"{int((each >= spec.accept_alone).sum())} of {len(each)}" for each in scores)
    log.info("recogniser: accepts %s validation stills of %s, and %s of others", rightly, sides.procedure, wrongly)
    return spec, tensors


def fit(own: Tensor, others: Tensor, seed: int) -> dict[str, Tensor]:
    """The recogniser's tensors, from each side's (frames, patches, channels)."""
    means = torch.cat([side.mean(dim=1, dtype=torch.float32) for side in (own, others)])
    discriminant = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1)
    discriminant.fit(means.numpy(), [1] * len(own) + [0] * len(others))
    centre = means.mean(dim=0)
    tensors = {
        "centre": centre,
        "direction": normalize(torch.from_numpy(discriminant.coef_[0]), dim=0),
        "own": _typical(own, centre, seed),
        "others": _typical(others, centre, seed),
        "weights": torch.ones(2),
        "bias": torch.zeros(()),
    }
    # Both kinds of evidence separate the training frames perfectly, so they count alike, by their spread.
    unweighted = Recogniser(tensors)
    evidence = torch.cat([unweighted.evidence(batch) for batch in own.split(_BATCH)])
    weights = 1 / evidence.std(dim=0)
    weights /= (evidence @ weights).std()
    tensors |= {"weights": weights, "bias": -(evidence @ weights).mean()}
    return {name: tensor.half() for name, tensor in tensors.items()}  # As they are stored.


def _typical(patches: Tensor, centre: Tensor, seed: int) -> Tensor:
    chosen = np.random.default_rng(seed).integers(patches.shape[1], size=(len(patches), _PATCHES))
    some = patches[torch.arange(len(patches))[:, None], torch.from_numpy(chosen)].flatten(0, 1)
    units = normalize(some.float() - centre, dim=1).numpy()
    clusters = KMeans(min(_TYPICAL, len(patches)), init="random", n_init=1, max_iter=8, random_state=seed).fit(units)
    return normalize(torch.from_numpy(clusters.cluster_centers_), dim=1)


def _spread(samples: Sequence[Sample], count: int, random: np.random.Generator) -> list[Sample]:
    """Up to `count` frames, taken from each operation in turn, with no two from the same moment."""
    moments: dict[str, dict[object, Sample]] = defaultdict(dict)
    for sample in samples:
        moments[sample.operation].setdefault(id(sample) if sample.time is None else sample.time // _APART, sample)
    operations = [list(each.values()) for each in moments.values()]
    shuffled = [[frames[index] for index in random.permutation(len(frames))] for frames in operations]
    return [sample for sample in chain(*zip_longest(*shuffled)) if sample][:count]


def _views(frames: Sequence[Sample], count: int) -> Views:
    """A third of the frames are plain, on both sides. Where there are too few, they come again in new disguises."""
    views = [(sample, index % 3 + again) for again in range(_MOST_VIEWS) for index, sample in enumerate(frames)]
    return views[:count]


@torch.no_grad()
def _patches(trunk: Trunk, views: Views, gate: tuple[Gate, GateSpec] | None) -> Tensor:
    """The backbone's last patches, for each view that is inside the body."""
    geometry, cache = trunk.backbone.geometry, trunk.camera.cache
    disguised = replace(trunk.camera, cache=cache and cache / f"disguise-{disguise.VERSION}", render=disguise.render)

    def batches() -> Iterator[Tensor]:
        yield torch.empty(0, geometry.grid[0] * geometry.grid[1], geometry.channels, dtype=torch.half)
        for first in tqdm(range(0, len(views), _BATCH), "recogniser", unit="batch", disable=None, leave=False):
            batch = views[first : first + _BATCH]
            tokens = trunk([(disguised if view else trunk.camera).shoot(sample, view) for sample, view in batch])
            with autocast(trunk.device):
                descriptions, patches = trunk.backbone.describe(tokens).cpu(), trunk.backbone.finish(tokens)
            reasons = gate[0].reasons(descriptions, gate[1]) if gate else [None] * len(batch)
            yield patches[[reason != OUTSIDE for reason in reasons]].half().cpu()

    return torch.cat(list(batches()))
