"""Gets one pathway its weights, and its outputs on operations that those never saw."""

import hashlib
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from accelerate import Accelerator
from torch import Tensor

from perception.datasets import Sample
from perception.errors import InputError
from perception.manifest import Manifest, Pathway
from perception.network.pathway import PathwayNetwork
from perception.pack import read_weights
from perception.stage import TaskOutput
from perception.training.checkpoint import Checkpoints
from perception.training.corpus import Corpus
from perception.training.examples import Examples, gather, is_labelled
from perception.training.held_out import HeldOut
from perception.training.loop import Trainer
from perception.training.recipe import Calibration, PathwayRecipe, Recipe
from perception.training.trunk import Trunk
from perception.training.validation import predict

log = logging.getLogger(__name__)

Weights = dict[str, Tensor]

_LAYOUT = 2  # It goes up when a checkpoint holds something else.


@dataclass(frozen=True)
class Pathways:
    recipe: Recipe
    corpus: Corpus
    trunk: Trunk
    accelerator: Accelerator
    pack: Path
    work: Path
    workers: int

    def train(self, manifest: Manifest, name: str, examples: Examples, without: Collection[str] = ()) -> Checkpoints:
        """A fold leaves out some operations, and so does every adapter that it starts from."""
        recipe = self.recipe.pathways[name]
        start, origin = self._start(manifest, recipe, examples, without)
        examples = examples.without(without) if without else examples
        checkpoints = Checkpoints(self.work / f"{name}-{self._fingerprint(manifest, recipe, examples, origin)}")
        frames = f"{len(examples.train)} training and {len(examples.val)} validation frames"
        log.info("%s: %d labels, %s; checkpoints in %s", name, len(examples.pathway.labels), frames, checkpoints.folder)
        seed = self.recipe.seed
        Trainer(name, recipe, examples, self.trunk, self.accelerator, checkpoints, seed, self.workers).fit(start)
        return checkpoints

    def folds(self, manifest: Manifest, name: str, examples: Examples) -> dict[frozenset[str], Checkpoints]:
        """By the operations that each was trained without."""
        count = self.recipe.pathways[name].folds
        fixed = self._seen_by(manifest, self.recipe.pathways[name].start_from, retrained=False)
        operations = sorted(set(examples.pathway.operations) - fixed)
        parts = (frozenset(operations[first::count]) for first in range(min(count, len(operations))))
        return {part: self.train(manifest, name, examples, part) for part in parts}

    def held_out(self, manifest: Manifest, name: str, folds: Mapping[frozenset[str], Checkpoints]) -> HeldOut:
        """The pack's own weights read the operations that they never saw, and each fold's those that it left out."""
        pathway, recipe = manifest.pathways[name], self.recipe.pathways[name]
        datasets = [*self.corpus.sources(recipe.data), *recipe.calibrate_on]
        frames = [
            sample
            for split in ("val", "train")
            for sample in self.corpus.frames(datasets, split)
            if is_labelled(sample, recipe, pathway.names)
        ]
        seen = self._seen_by(manifest, name)
        if not (samples := [sample for sample in frames if sample.operation not in seen]):
            raise InputError(f"The weights of {name} have seen every operation that could calibrate them.")
        outputs = self._predict(pathway, read_weights(self.pack, name, pathway.sha256), samples)
        for operations, checkpoints in folds.items():
            samples += (own := [sample for sample in frames if sample.operation in operations])
            outputs += self._predict(pathway, checkpoints.load_best(), own)
        return HeldOut.of(pathway, samples, outputs)

    def _predict(self, pathway: Pathway, weights: Weights, samples: Sequence[Sample]) -> list[TaskOutput]:
        network = PathwayNetwork(self.trunk.backbone, pathway).to(self.trunk.device)
        network.restore(weights)
        return predict(network, self.trunk, samples)

    def _seen_by(self, manifest: Manifest, name: str | None, retrained: bool = True) -> set[str]:
        """The operations behind a pathway's weights. Without `retrained`, only those that no fold can leave out."""
        if name not in manifest.pathways:
            return set()
        own = set(manifest.pathways[name].operations)
        if (recipe := self.recipe.pathways.get(name)) is None:
            return own
        return (own if retrained else set()) | self._seen_by(manifest, recipe.start_from, retrained)

    def _start(
        self, manifest: Manifest, recipe: PathwayRecipe, examples: Examples, without: Collection[str]
    ) -> tuple[Weights, str]:
        """The adapter to start from, with its spotter if that scores this pathway's auxiliary labels, and a name."""
        if (name := recipe.start_from) is None:
            return {}, ""
        if not (source := manifest.pathways.get(name)):
            raise InputError(f"start_from names {name!r}, which {self.pack} lacks. Train it first.")
        if source.rank != recipe.rank:
            raise InputError(f"start_from needs the rank of {name}, which is {source.rank}.")
        shared = ["branch.", "decoder.patches."]
        if examples.pathway.auxiliary in (source.auxiliary, [(source.task, label) for label in source.names]):
            shared.append("decoder.presence.")
        if name in self.recipe.pathways and not self._seen_by(manifest, name).isdisjoint(without):
            fold = self.train(manifest, name, gather(self.corpus, self.recipe.pathways[name]), without)
            tensors, origin = fold.load_best(), fold.folder.name
        else:
            tensors, origin = read_weights(self.pack, name, source.sha256), source.sha256
        return {key: value for key, value in tensors.items() if key.startswith(tuple(shared))}, origin

    def _fingerprint(self, manifest: Manifest, recipe: PathwayRecipe, examples: Examples, origin: str) -> str:
        """Names a run by what decides its weights, so that a changed recipe never resumes another's checkpoint."""
        settings = recipe.model_dump_json(exclude=set(Calibration.model_fields), exclude_defaults=True)
        setting = self.recipe.seed, self.accelerator.num_processes, manifest.backbone.model_dump_json()
        frames = [(each.dataset, each.video, each.time, each.boxes) for each in examples.train + examples.val]
        described = repr((_LAYOUT, settings, setting, origin, examples.pathway.names, frames)).encode()
        return hashlib.sha256(described + examples.targets.round(4).tobytes()).hexdigest()[:8]
