"""Follows a recipe, one pathway at a time, and writes the pack."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast_object_list
from pydantic import ValidationError

from perception.datasets import DataFolder
from perception.errors import InputError
from perception.manifest import FORMAT, GATE, MANIFEST, RECOGNISER, STARTER, Manifest, Pathway, describe, load_manifest
from perception.network.backbone import Backbone, has_fast_bf16
from perception.network.gate import Gate
from perception.pack import read_weights, weights_file, write_manifest, write_weights
from perception.procedure_names import same_procedure
from perception.training.calibration import calibrate
from perception.training.corpus import Corpus
from perception.training.examples import Examples, gather
from perception.training.gate import fit_gate
from perception.training.pathways import Pathways
from perception.training.phase_model import fit_phase_model
from perception.training.recipe import Recipe
from perception.training.recogniser import Sides, choose_views, fit_recogniser
from perception.training.trunk import Trunk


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
    corpus = Corpus(DataFolder(data, recipe.seed), recipe.labels_from)
    # Reading all labels first finds a bad file now, and not hours into the run.
    examples = {name: gather(corpus, each) for name, each in recipe.pathways.items() if not only or name in only}
    sides = None
    if recipe.recogniser and recipe.procedure and not keep_weights and (not only or RECOGNISER in only):
        sides = choose_views(recipe.recogniser, recipe.procedure, corpus, recipe.seed)
    run = _Run(recipe, corpus, out, work, workers)
    for name, each in examples.items():
        run.add_pathway(name, each, keep_weights)
    if not keep_weights and (not only or GATE in only):
        run.add_gate()
    if sides:
        run.add_recogniser(sides)
    run.accelerator.end_training()
    return run.manifest


class _Run:
    def __init__(self, recipe: Recipe, corpus: Corpus, out: Path, work: Path, workers: int) -> None:
        self.recipe, self.corpus, self.out, self.work = recipe, corpus, out, work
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
        self.pathways = Pathways(recipe, corpus, self.trunk, self.accelerator, out, work, workers)

    def add_pathway(self, name: str, examples: Examples, keep_weights: bool) -> None:
        if keep_weights and name not in self.manifest.pathways:
            raise InputError(f"{self.out} has no weights of {name} to keep.")
        pathway = self.manifest.pathways[name] if keep_weights else examples.pathway
        self._with_pathway(name, pathway)  # Refuses a clash before the work.
        trained = None if keep_weights else self.pathways.train(self.manifest, name, examples)
        folds = self.pathways.folds(self.manifest, name, examples)
        if self.accelerator.is_main_process:
            if trained:
                pathway = pathway.model_copy(update={"sha256": write_weights(self.out, name, trained.load_best())})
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
        return self._with(pathways=self.manifest.pathways | {name: pathway})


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
    return base.model_copy(update={"format": FORMAT, **update})
