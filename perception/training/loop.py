"""Trains one pathway's adapter and decoder."""

import logging
import math
import time
from dataclasses import dataclass
from statistics import fmean

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import Tensor
from torch.utils.data import DataLoader
from tqdm import tqdm

from perception.errors import InputError
from perception.network.pathway import PathwayNetwork
from perception.training import validation
from perception.training.batches import Batch, Batches
from perception.training.checkpoint import Checkpoints, History, Validation
from perception.training.examples import Examples
from perception.training.losses import loss_for
from perception.training.recipe import PathwayRecipe
from perception.training.trunk import Feed

log = logging.getLogger(__name__)

WARM_UP = 0.05
_SAVE_EVERY = 60.0  # seconds


def rate_factor(step: int, steps: int) -> float:
    """A linear warm-up, then half a cosine down to zero."""
    rise = max(1, round(WARM_UP * steps))
    if step < rise:
        return (step + 1) / rise
    return (1 + math.cos(math.pi * (step - rise) / (steps - rise))) / 2


@dataclass(frozen=True)
class Trainer:
    name: str
    recipe: PathwayRecipe
    examples: Examples
    feed: Feed
    accelerator: Accelerator
    checkpoints: Checkpoints
    seed: int
    workers: int

    def fit(self, start: dict[str, Tensor]) -> None:
        """Train to the last step. A new run takes those tensors of `start` that fit; an old one carries on."""
        recipe, accelerator, history = self.recipe, self.accelerator, self.checkpoints.history()
        if len(history.losses) == recipe.steps:
            return
        network, optimizer = self._build(start, resume=bool(history.losses))
        model, loss_of = accelerator.prepare_model(network), loss_for(network.decoder)
        checks = {math.ceil(recipe.steps * (count + 1) / recipe.validations) for count in range(recipe.validations)}
        saved, steps = time.monotonic(), range(len(history.losses), recipe.steps)
        hidden = None if accelerator.is_main_process else True  # None leaves the bar out of a log file.
        bar = tqdm(self._loader(steps), self.name, recipe.steps, initial=steps.start, unit="step", disable=hidden)
        for step, batch in zip(steps, bar, strict=True):
            torch.manual_seed(hash((self.seed, step, accelerator.process_index)))
            model.train()
            loss = loss_of(model(*self._inputs(batch), adapt=step >= recipe.decoder_steps), batch)
            self._descend(loss, optimizer, step)
            history.losses.append(loss.item())
            bar.set_postfix(loss=fmean(history.losses[-50:]), refresh=False)
            if step + 1 in checks:
                self._validate(network, history)
            if accelerator.is_main_process and (step + 1 in checks or time.monotonic() - saved > _SAVE_EVERY):
                self.checkpoints.save_last(network.learned(), optimizer, history)
                saved = time.monotonic()
        accelerator.wait_for_everyone()
        accelerator.free_memory()

    def _build(self, start: dict[str, Tensor], resume: bool) -> tuple[PathwayNetwork, torch.optim.Optimizer]:
        torch.manual_seed(self.seed)
        network = PathwayNetwork(self.feed.trunk.backbone, self.examples.pathway).to(self.feed.trunk.device)
        for block in network.branch.blocks:
            block.attn.fused_attn = self.feed.trunk.device.type == "cuda"  # A CPU's fused kernel is slower backwards.
        trainable = [parameter for parameter in network.parameters() if parameter.requires_grad]
        groups = [
            {"params": [each for each in trainable if each.ndim > 1], "weight_decay": self.recipe.weight_decay},
            {"params": [each for each in trainable if each.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        own = network.learned()
        if resume:
            network.restore(self.checkpoints.load_last(optimizer))
        else:
            network.restore(
                own | {key: each for key, each in start.items() if key in own and each.shape == own[key].shape}
            )
        return network, optimizer

    def _loader(self, steps: range) -> DataLoader:
        rank, processes = self.accelerator.process_index, self.accelerator.num_processes
        camera, pixels = self.feed.trunk.camera, self.feed.needs_pixels
        batches = Batches(self.examples, self.recipe, camera, pixels, self.seed, rank, processes)
        return DataLoader(batches, batch_size=None, sampler=steps, num_workers=self.workers)

    def _inputs(self, batch: Batch) -> tuple[Tensor, Tensor | None, Tensor | None]:
        patches, keep = math.prod(self.feed.trunk.backbone.geometry.grid), None
        if self.recipe.patches < 1:
            keep = torch.randperm(patches)[: math.ceil(patches * self.recipe.patches)].to(self.feed.trunk.device)
        return *self.feed(batch.shots), keep

    def _descend(self, loss: Tensor, optimizer: torch.optim.Optimizer, step: int) -> None:
        if not loss.isfinite():
            raise InputError(f"The loss of {self.name} is {loss.item()} at step {step}. Try a lower learning_rate.")
        self.accelerator.backward(loss)
        for group in optimizer.param_groups:
            group["lr"] = self.recipe.learning_rate * rate_factor(step, self.recipe.steps)
        self.accelerator.clip_grad_norm_([each for group in optimizer.param_groups for each in group["params"]], 2.0)
        optimizer.step()
        optimizer.zero_grad()

    def _validate(self, network: PathwayNetwork, history: History) -> None:
        frames, accelerator = self.examples.val, self.accelerator
        share = math.ceil(len(frames) / accelerator.num_processes)
        outputs = gather_object(
            validation.predict(network, self.feed, frames[accelerator.process_index * share :][:share])
        )
        if not accelerator.is_main_process:
            return
        scores = validation.score(self.examples.pathway, frames, outputs)
        values = {name: score.value for name, (score, _) in scores.items() if score.per_class}
        # A measure counts by its frames: on a few of them, one rare class would decide which checkpoint is kept.
        mean = fmean(values.values(), [scores[name][1] for name in values]) if values else 0.0
        result = Validation(step=len(history.losses), scores=values, mean=mean)
        if all(result.mean >= earlier.mean for earlier in history.validations):
            self.checkpoints.save_best(network.learned(), result)
        history.validations.append(result)
        self.checkpoints.plot(history)
        figures = ", ".join(f"{name} {100 * value:.1f}" for name, value in values.items())
        log.info("%s, step %d: loss %.3f; validation %s", self.name, result.step, fmean(history.losses[-50:]), figures)
