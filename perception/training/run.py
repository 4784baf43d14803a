"""Follows a recipe, one pathway at a time, and writes the pack."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast_object_list
from pydantic import ValidationError

from perception.datasets import DataFolder, Sample
from perception.errors import InputError
from perception.manifest import (
    FORMAT,
    GATE,
    MANIFEST,
    RECOGNISER,
    STARTER,
    TRUNK,
    Manifest,
    Pathway,
    TrunkSpec,
    describe,
    load_manifest,
)
from perception.network.backbone import Backbone, autocast, has_fast_bf16
from perception.network.gate import Gate
from perception.pack import read_weights, weights_file, write_manifest, write_weights
from perception.procedure_names import same_procedure
from perception.training.calibration import calibrate
from perception.training.corpus import Corpus
from perception.training.examples import Examples, gather
from perception.training.gate import fit_gate
from perception.training.pathways import Pathways
from perception.training.phase_model import fit_phase_model
from perception.training.recipe import Recipe, load_recipe, shipped_recipes
from perception.training.recogniser import Sides, choose_views, fit_recogniser
from perception.training.trunk import Camera, Trunk

_RANGE_FRAMES, _RANGE_BATCH = 96, 8


def train(
    recipe: Recipe,
    data: Path,
    out: Path,
    *,
    work: Path,
    only: Sequence[str] = (),
    workers: int = 0,
    keep_weights: bool = False,
) -> Manifest:
    """Build the pack `out`, or only some of its parts.

    `work` keeps checkpoints, plots and trunk outputs. Training that it already holds is not done again, so the same
    call resumes a killed run, or only calibrates again. With `keep_weights`, the pathways that `out` holds are
    calibrated as they are.
    """
    parts = [*recipe.pathways, *([GATE] if recipe.gate else []), *([RECOGNISER] if recipe.recogniser else [])]
    if unknown := [name for name in only if name not in parts]:
        raise InputError(f"The recipe has no part {unknown[0]!r}. It has: {', '.join(parts)}.")
    corpus = Corpus(DataFolder(data, recipe.seed), recipe.labels_from, recipe.validate_on)
    # What rests on a pathway was trained on its very weights.
    only = [*only, *(name for name, each in recipe.pathways.items() if set(each.rests_on) & set(only))]
    # Reading all labels first finds a bad file now, and not hours into the run.
    examples = {name: gather(corpus, each) for name, each in recipe.pathways.items() if not only or name in only}
    sides = None
    if recipe.recogniser and recipe.procedure and not keep_weights and (not only or RECOGNISER in only):
        sides = choose_views(recipe.recogniser, recipe.procedure, corpus, recipe.seed)
    base = _base(recipe, data, work, workers, is_needed=not keep_weights)
    run = _Run(recipe, corpus, out, base, work, workers, [each for own in examples.values() for each in own.train])
    for name, each in examples.items():
        run.add_pathway(name, each, keep_weights)
    if not keep_weights and (not only or GATE in only):
        run.add_gate()
    if sides:
        run.add_recogniser(sides)
    run.accelerator.end_training()
    return run.manifest


class _Run:
    def __init__(
        self,
        recipe: Recipe,
        corpus: Corpus,
        out: Path,
        base: Path | None,
        work: Path,
        workers: int,
        frames: Sequence[Sample],
    ) -> None:
        self.recipe, self.corpus, self.out, self.work = recipe, corpus, out, work
        cpu = not torch.cuda.is_available()
        self.accelerator = Accelerator(
            cpu=cpu,
            mixed_precision="bf16" if has_fast_bf16(torch.device("cpu" if cpu else "cuda")) else "no",
            # A frame without boxes, or a step for the decoder alone, leaves some parameters out.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        with self.accelerator.main_process_first():
            self.manifest = _open_pack(recipe, out, base)
            backbone = Backbone(self.manifest.backbone)
            if recipe.quantise and frames and not self.manifest.trunk:
                self._add_ranges(backbone, frames)
        ranges = self.manifest.trunk.sha256 if self.manifest.trunk else ""
        if ranges:
            backbone.to(self.accelerator.device).quantise(read_weights(out, TRUNK, ranges))
        self.trunk = Trunk(backbone, self.accelerator.device, work / "trunk", ranges)
        self.pathways = Pathways(recipe, corpus, self.trunk, self.accelerator, out, base, work, workers)

    def _add_ranges(self, backbone: Backbone, frames: Sequence[Sample]) -> None:
        chosen, camera = frames[:: 1 + len(frames) // _RANGE_FRAMES], Camera(backbone.spec.size, None)
        shots = (camera.shoot(sample, view % 2) for view, sample in enumerate(chosen))
        pixels = torch.stack([shot.pixels for shot in shots if shot.pixels is not None])
        with autocast(pixels.device):
            checksum = write_weights(self.out, TRUNK, backbone.ranges(pixels.split(_RANGE_BATCH)))
        operations = sorted({sample.operation for sample in chosen})
        self.manifest = self._with(trunk=TrunkSpec(operations=operations, sha256=checksum))
        write_manifest(self.out, self.manifest)

    def add_pathway(self, name: str, examples: Examples, keep_weights: bool) -> None:
        if keep_weights and name not in self.manifest.pathways:
            raise InputError(f"{self.out} has no weights of {name} to keep.")
        examples = self.pathways.placed(self.manifest, name, examples)
        pathway = self.manifest.pathways[name] if keep_weights else examples.pathway
        self._with_pathway(name, pathway)  # Refuses a clash before the work.
        trained = None if keep_weights else self.pathways.train(self.manifest, name, examples)
        folds = self.pathways.folds(self.manifest, name, examples)
        if self.accelerator.is_main_process:
            if trained:
                pathway = pathway.model_copy(update={"sha256": write_weights(self.out, name, trained.weights)})
            if pathway.decoder == "phases":
                order = fit_phase_model(pathway, self.corpus.timelines("train"))
                pathway = pathway.model_copy(update={"phase_model": order})
            held = self.pathways.held_out(self._with_pathway(name, pathway), name, folds)
            self.manifest = self._with_pathway(name, calibrate(pathway, self.recipe.pathways[name], held))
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

    def _with_pathway(self, name: str, pathway: Pathway) -> Manifest:
        """New weights take with them the pathways that rest on the old ones."""
        kept = self.manifest.pathways
        if name in kept and kept[name].sha256 != pathway.sha256:
            stale = [other for other, each in kept.items() if name in each.rests_on]
            if lost := [other for other in stale if other not in self.recipe.pathways]:
                raise InputError(f"{lost[0]} rests on {name}, so a recipe that trains {name} must train it too.")
            kept = {other: each for other, each in kept.items() if other not in stale}
        return self._with(pathways=kept | {name: pathway})


def _base(recipe: Recipe, data: Path, work: Path, workers: int, is_needed: bool) -> Path | None:
    """The folder of the pack to extend. One that is given as a recipe is trained first."""
    if recipe.extends in (None, "starter"):
        return STARTER if recipe.extends else None
    if not (recipe.extends in shipped_recipes() or str(recipe.extends).endswith(".toml")):
        return Path(str(recipe.extends))
    if not is_needed:
        return None
    first = load_recipe(str(recipe.extends))
    if first.backbone is None:
        raise InputError(f"{recipe.extends} extends another pack itself. Train it first, and extend its folder.")
    train(first, data, work / "first-round", work=work, workers=workers)
    return work / "first-round"


def _open_pack(recipe: Recipe, out: Path, extended: Path | None) -> Manifest:
    """The pack so far: what an earlier call left in `out`, a copy of the pack to extend, or an empty one."""
    source = extended or out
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
    return base.model_copy(update={"format": FORMAT, **update})
