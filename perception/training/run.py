"""Follows a recipe, one pathway at a time, and writes the pack."""

import hashlib
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast_object_list
from pydantic import ValidationError
from torch import Tensor

from perception.datasets import DataFolder
from perception.errors import InputError
from perception.manifest import GATE, MANIFEST, RECOGNISER, STARTER, Manifest, describe, load_manifest
from perception.network.backbone import Backbone, has_fast_bf16
from perception.network.gate import Gate
from perception.pack import read_weights, weights_file, write_manifest, write_weights
from perception.procedure_names import same_procedure
from perception.training.calibration import calibrate
from perception.training.checkpoint import Checkpoints
from perception.training.corpus import Corpus
from perception.training.examples import Examples, gather
from perception.training.gate import fit_gate
from perception.training.loop import Trainer
from perception.training.recipe import Calibration, PathwayRecipe, Recipe
from perception.training.recogniser import Sides, choose_views, fit_recogniser
from perception.training.trunk import Trunk

log = logging.getLogger(__name__)


def train(recipe: Recipe, data: Path, out: Path, *, work: Path, only: Sequence[str] = (), workers: int = 0) -> Manifest:
    """Build the pack `out`, or only some of its parts.

    `work` keeps checkpoints, plots and trunk outputs. Training that it already holds is not done again, so the same
    call resumes a killed run, or refits thresholds in seconds.
    """
    parts = [*recipe.pathways, *([GATE] if recipe.gate else []), *([RECOGNISER] if recipe.recogniser else [])]
    if unknown := [name for name in only if name not in parts]:
        raise InputError(f"The recipe has no part {unknown[0]!r}. It has: {', '.join(parts)}.")
    corpus = Corpus(DataFolder(data, recipe.seed), recipe.labels_from)
    # Reading all labels first finds a bad file now, and not hours into the run.
    examples = {name: gather(corpus, each) for name, each in recipe.pathways.items() if not only or name in only}
    sides = None
    if recipe.recogniser and recipe.procedure and (not only or RECOGNISER in only):
        sides = choose_views(recipe.recogniser, recipe.procedure, corpus, recipe.seed)
    run = _Run(recipe, corpus, out, work, workers)
    for name, each in examples.items():
        run.add_pathway(name, each)
    if not only or GATE in only:
        run.add_gate()
    if sides:
        run.add_recogniser(sides)
    run.accelerator.end_training()
    return run.manifest


class _Run:
    def __init__(self, recipe: Recipe, corpus: Corpus, out: Path, work: Path, workers: int) -> None:
        self.recipe, self.corpus, self.out, self.work, self.workers = recipe, corpus, out, work, workers
        cpu = not torch.cuda.is_available()
        self.accelerator = Accelerator(
            cpu=cpu,
            mixed_precision="bf16" if has_fast_bf16(torch.device("cpu" if cpu else "cuda")) else "no",
            # A frame without boxes, or a step for the decoder alone, leaves some parameters out.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        with self.accelerator.main_process_first():
            self.manifest = _open_pack(recipe, out)
            backbone = Backbone(self.manifest.backbone)
        self.trunk = Trunk(backbone, self.accelerator.device, work / "trunk")

    def add_pathway(self, name: str, examples: Examples) -> None:
        recipe = self.recipe.pathways[name]
        self._with(pathways=self.manifest.pathways | {name: examples.pathway})  # Refuses a clash before the work.
        start, start_sha256 = self._start(recipe, examples)
        checkpoints = Checkpoints(self.work / f"{name}-{self._fingerprint(recipe, examples, start_sha256)}")
        frames = f"{len(examples.train)} training and {len(examples.val)} validation frames"
        log.info("%s: %d labels, %s; checkpoints in %s", name, len(examples.pathway.labels), frames, checkpoints.folder)
        Trainer(name, recipe, examples, self.trunk, self.accelerator, checkpoints, self.recipe.seed, self.workers).fit(
            start
        )
        if self.accelerator.is_main_process:
            tensors, best = checkpoints.load_best()
            pathway = calibrate(examples, recipe, best.outputs, self.corpus)
            pathway = pathway.model_copy(update={"sha256": write_weights(self.out, name, tensors)})
            self.manifest = self._with(pathways=self.manifest.pathways | {name: pathway})
            write_manifest(self.out, self.manifest)
        [self.manifest] = broadcast_object_list([self.manifest])

    def add_gate(self) -> None:
        if self.recipe.gate and self.accelerator.is_main_process:
            gate, tensors = fit_gate(self.recipe.gate, self.corpus, self.trunk, self.work, self.recipe.seed)
            self.manifest = self._with(gate=gate.model_copy(update={"sha256": write_weights(self.out, GATE, tensors)}))
            write_manifest(self.out, self.manifest)

    def add_recogniser(self, sides: Sides) -> None:
        if self.recipe.recogniser and self.accelerator.is_main_process:
            gate = None
            if limits := self.manifest.gate:
                gate = Gate(read_weights(self.out, GATE, limits.sha256)), limits
            spec, tensors = fit_recogniser(self.recipe.recogniser, sides, self.trunk, gate, self.recipe.seed)
            spec = spec.model_copy(update={"sha256": write_weights(self.out, RECOGNISER, tensors)})
            self.manifest = self._with(recogniser=spec)
            write_manifest(self.out, self.manifest)

    def _with(self, **changes: object) -> Manifest:
        try:
            return Manifest.model_validate(dict(self.manifest) | changes)
        except ValidationError as error:
            raise InputError(f"The recipe does not fit the pack: {describe(error)}") from error

    def _start(self, recipe: PathwayRecipe, examples: Examples) -> tuple[dict[str, Tensor], str]:
        """The adapter to start from, and its spotter if that scores this pathway's auxiliary labels."""
        if recipe.start_from is None:
            return {}, ""
        if not (source := self.manifest.pathways.get(recipe.start_from)):
            raise InputError(f"start_from names {recipe.start_from!r}, which {self.out} lacks. Train it first.")
        if source.rank != recipe.rank:
            raise InputError(f"start_from needs the rank of {recipe.start_from}, which is {source.rank}.")
        shared = ["branch.", "decoder.patches."]
        if examples.pathway.auxiliary in (source.auxiliary, [(source.task, name) for name in source.names]):
            shared.append("decoder.presence.")
        tensors = read_weights(self.out, recipe.start_from, source.sha256)
        return {key: value for key, value in tensors.items() if key.startswith(tuple(shared))}, source.sha256

    def _fingerprint(self, recipe: PathwayRecipe, examples: Examples, start_sha256: str) -> str:
        """Names a run by what decides its weights, so that a changed recipe never resumes another's checkpoint."""
        settings = recipe.model_dump_json(exclude=set(Calibration.model_fields), exclude_defaults=True)
        setting = self.recipe.seed, self.accelerator.num_processes, self.manifest.backbone.model_dump_json()
        frames = [(each.dataset, each.video, each.time, each.boxes) for each in examples.train + examples.val]
        described = repr((settings, setting, start_sha256, examples.pathway.names, frames)).encode()
        return hashlib.sha256(described + examples.targets.round(4).tobytes()).hexdigest()[:8]


def _open_pack(recipe: Recipe, out: Path) -> Manifest:
    """The pack so far: what an earlier call left in `out`, a copy of the pack to extend, or an empty one."""
    source = STARTER if recipe.extends == "starter" else Path(recipe.extends or out)
    if recipe.backbone:
        base = Manifest(name=recipe.name, licence=recipe.licence, procedure=recipe.procedure, backbone=recipe.backbone)
    else:
        base = load_manifest(source)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write a pack to {out}: {error.strerror}.") from error
    if (out / MANIFEST).exists():
        existing = load_manifest(out)
        if existing.backbone != base.backbone:
            raise InputError(f"{out} holds a pack with another backbone. Choose an empty folder.")
        base = existing
    else:
        for name in base.parts:
            shutil.copyfile(weights_file(source, name), weights_file(out, name))
    update = {"name": recipe.name, "licence": recipe.licence, "procedure": recipe.procedure or base.procedure}
    if base.recogniser and not same_procedure(base.recogniser.procedure, str(update["procedure"])):
        update[RECOGNISER] = None
    return base.model_copy(update=update)
