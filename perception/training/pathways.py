"""Gets one pathway its weights, and its outputs on operations that those never saw."""

import hashlib
import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import torch
from accelerate import Accelerator
from torch import Tensor

from perception.errors import InputError
from perception.manifest import Manifest, Pathway, load_manifest
from perception.network.pathway import PathwayNetwork
from perception.pack import read_weights
from perception.training.checkpoint import Checkpoints
from perception.training.corpus import Corpus
from perception.training.examples import Examples, as_drawn, gather, is_labelled
from perception.training.held_out import HeldOut
from perception.training.loop import Trainer
from perception.training.recipe import Calibration, PathwayRecipe, Recipe
from perception.training.trunk import Feed, Trunk
from perception.training.validation import predict

log = logging.getLogger(__name__)

Weights = dict[str, Tensor]

_LAYOUT = 2  # It goes up when a checkpoint holds something else.


class Trained(NamedTuple):
    weights: Weights
    run: str
    """The name of its checkpoints' folder."""


@dataclass(frozen=True)
class Pathways:
    recipe: Recipe
    corpus: Corpus
    trunk: Trunk
    accelerator: Accelerator
    pack: Path
    base: Path | None
    """The pack that the recipe extends."""
    work: Path
    workers: int

    def placed(self, manifest: Manifest, name: str, examples: Examples) -> Examples:
        """The examples, with what their pathway takes from the pack."""
        recipe = self.recipe.pathways[name]
        if missing := [each for each in recipe.rests_on if each not in manifest.pathways]:
            raise InputError(f"rests_on names {missing[0]!r}, which {self.pack} lacks. Train it first.")
        if recipe.rests_on:
            examples = examples.resting_on({each: manifest.pathways[each] for each in recipe.rests_on}, recipe.needs)
        if recipe.start_from == name and self.base and (earlier := load_manifest(self.base).pathways.get(name)):
            own = examples.pathway
            both = {key: sorted({*getattr(own, key), *getattr(earlier, key)}) for key in ("operations", "datasets")}
            examples = replace(examples, pathway=own.model_copy(update=both))
        return examples

    def train(self, manifest: Manifest, name: str, examples: Examples, without: Collection[str] = ()) -> Trained:
        """A fold leaves out some operations, and so does every adapter that it starts from."""
        recipe = self.recipe.pathways[name]
        start, origin = self._start(manifest, name, examples, without)
        examples = examples.without(without) if without else examples
        checkpoints = Checkpoints(self.work / f"{name}-{self._fingerprint(manifest, recipe, examples, origin)}")
        frames = f"{len(examples.train)} training and {len(examples.val)} validation frames"
        log.info("%s: %d labels, %s; checkpoints in %s", name, len(examples.pathway.labels), frames, checkpoints.folder)
        seed, feed = self.recipe.seed, self._feed(manifest, examples.pathway)
        Trainer(name, recipe, examples, feed, self.accelerator, checkpoints, seed, self.workers).fit(start)
        weights = checkpoints.load_best()
        if recipe.retain and recipe.start_from == name:
            floats = (key for key, value in weights.items() if value.is_floating_point())
            weights |= {key: weights[key].lerp(start[key].float(), recipe.retain) for key in floats}
        return Trained(weights, checkpoints.folder.name)

    def folds(self, manifest: Manifest, name: str, examples: Examples) -> dict[frozenset[str], Trained]:
        """By the operations that each was trained without."""
        count = self.recipe.pathways[name].folds
        fixed = self._inherited(manifest, name, retrained=False)
        operations = sorted(set(examples.pathway.operations) - fixed)
        parts = (frozenset(operations[first::count]) for first in range(min(count, len(operations))))
        return {part: self.train(manifest, name, examples, part) for part in parts}

    def held_out(self, manifest: Manifest, name: str, folds: Mapping[frozenset[str], Trained]) -> HeldOut:
        """The pack's own weights read the operations that they never saw, and each fold's those that it left out."""
        pathway, recipe = manifest.pathways[name], self.recipe.pathways[name]
        sources, feed = self.corpus.sources(recipe.data), self._feed(manifest, pathway)
        frames = [
            as_drawn(sample, sources)
            for split in ("val", "train")
            for sample in self.corpus.frames(list(dict.fromkeys([*sources, *recipe.calibrate_on])), split)
            if is_labelled(sample, recipe, pathway.names)
        ]
        seen = self._seen_by(manifest, name)
        if not (samples := [sample for sample in frames if sample.operation not in seen]):
            raise InputError(f"The weights of {name} have seen every operation that could calibrate them.")
        outputs = predict(self._network(pathway, read_weights(self.pack, name, pathway.sha256)), feed, samples)
        for operations, fold in folds.items():
            samples += (own := [sample for sample in frames if sample.operation in operations])
            outputs += predict(self._network(pathway, fold.weights), feed, own)
        return HeldOut.of(pathway, samples, outputs)

    def _network(self, pathway: Pathway, weights: Weights) -> PathwayNetwork:
        """For inference."""
        network = PathwayNetwork(self.trunk.backbone, pathway).to(self.trunk.device)
        network.restore(weights)
        network.requires_grad_(False).eval().branch.merge()
        return network

    def _feed(self, manifest: Manifest, pathway: Pathway) -> Feed:
        under = {name: manifest.pathways[name] for name in pathway.rests_on}
        networks = [self._network(each, read_weights(self.pack, name, each.sha256)) for name, each in under.items()]
        return Feed(self.trunk, pathway, networks)

    def _seen_by(self, manifest: Manifest, name: str | None, retrained: bool = True) -> set[str]:
        """The operations behind a pathway's weights. Without `retrained`, only those that no fold can leave out."""
        if name not in manifest.pathways:
            return set()
        own = set(manifest.pathways[name].operations)
        if name not in self.recipe.pathways:
            return own
        return (own if retrained else set()) | self._inherited(manifest, name, retrained)

    def _inherited(self, manifest: Manifest, name: str, retrained: bool) -> set[str]:
        """The operations behind what a pathway of the recipe rests on and starts from."""
        recipe = self.recipe.pathways[name]
        under = {operation for each in recipe.rests_on for operation in self._seen_by(manifest, each)}
        if recipe.start_from != name:
            return under | self._seen_by(manifest, recipe.start_from, retrained)
        earlier = load_manifest(self.base).pathways.values() if self.base else ()
        return under | {operation for pathway in earlier for operation in pathway.operations}

    def _start(
        self, manifest: Manifest, name: str, examples: Examples, without: Collection[str]
    ) -> tuple[Weights, str]:
        """The tensors to start from, and a name for them."""
        recipe = self.recipe.pathways[name]
        if recipe.start_from == name:
            return self._earlier(name, examples)
        tensors, origin = self._adapter(manifest, recipe, examples, without)
        if recipe.rests_on:
            tensors["decoder.prior"] = torch.from_numpy(examples.base_rates()).logit()
        return tensors, origin + "".join(manifest.pathways[each].sha256 for each in recipe.rests_on)

    def _earlier(self, name: str, examples: Examples) -> tuple[Weights, str]:
        """All that the pack to extend has learnt for this pathway."""
        if self.base is None or not (earlier := load_manifest(self.base).pathways.get(name)):
            raise InputError(f"{name} starts from itself, so the recipe must extend a pack that has it.")
        same = {"decoder", "auxiliary", "rank", "width", "rests_on"}
        own = examples.pathway
        if (earlier.names, earlier.model_dump(include=same)) != (own.names, own.model_dump(include=same)):
            raise InputError(f"{name} can start from itself only with the same labels, {', '.join(sorted(same))}.")
        return read_weights(self.base, name, earlier.sha256), earlier.sha256

    def _adapter(
        self, manifest: Manifest, recipe: PathwayRecipe, examples: Examples, without: Collection[str]
    ) -> tuple[Weights, str]:
        """Another pathway's adapter, with its spotter if that scores this pathway's auxiliary labels."""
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
            gathered = self.placed(manifest, name, gather(self.corpus, self.recipe.pathways[name]))
            tensors, origin = self.train(manifest, name, gathered, without)
        else:
            tensors, origin = read_weights(self.pack, name, source.sha256), source.sha256
        return {key: value for key, value in tensors.items() if key.startswith(tuple(shared))}, origin

    def _fingerprint(self, manifest: Manifest, recipe: PathwayRecipe, examples: Examples, origin: str) -> str:
        """Names a run by what decides its weights, so that a changed recipe never resumes another's checkpoint."""
        settings = recipe.model_dump_json(exclude={*Calibration.model_fields, "retain"}, exclude_defaults=True)
        setting = self.recipe.seed, self.accelerator.num_processes, manifest.backbone.model_dump_json()
        origin += manifest.trunk.sha256 if manifest.trunk else ""
        frames = [(each.dataset, each.video, each.time, each.boxes) for each in examples.train + examples.val]
        described = repr((_LAYOUT, settings, setting, origin, examples.pathway.names, frames)).encode()
        return hashlib.sha256(described + examples.targets.round(4).tobytes()).hexdigest()[:8]
