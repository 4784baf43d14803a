"""Trunk outputs for training. The trunk is frozen, so each view of a frame is computed once for all tasks."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor

from perception.datasets import Sample
from perception.network.backbone import Backbone, autocast
from perception.stage import Image
from perception.training import views


@dataclass(frozen=True, slots=True)
class Shot:
    """One view of one frame, on its way to the trunk or back from the cache."""

    warp: NDArray[np.float64]
    pixels: Tensor | None
    tokens: Tensor | None
    entry: Path | None
    """Where its tokens belong in the cache."""


@dataclass(frozen=True, slots=True)
class Camera:
    """Takes shots. It holds no model, so data-loading workers can use it."""

    size: tuple[int, int]
    cache: Path | None
    render: Callable[[Image, tuple[int, int], int | None], views.View] = views.render

    def shoot(self, sample: Sample, view: int, pixels: bool = False, cached: bool = True) -> Shot:
        """View 0 is the plain frame, and each other number is a fixed augmentation of it."""
        frame = sample.image.read_bytes() if sample.image else f"{sample.footage} {sample.time} ".encode()
        key = hashlib.sha256(frame + str(view).encode()).hexdigest()[:24]
        entry = self.cache / key[:2] / f"{key}.safetensors" if self.cache and cached else None
        stored = load_file(entry) if entry and entry.exists() else None
        if stored and not pixels:
            return Shot(stored["warp"].numpy(), None, stored["tokens"], entry)
        seen = self.render(sample.load_image(), self.size, int(key, 16) if view else None)
        return Shot(seen.warp, torch.from_numpy(seen.pixels), stored["tokens"] if stored else None, entry)


class Trunk:
    def __init__(self, backbone: Backbone, device: torch.device, cache: Path | None) -> None:
        self.backbone, self.device = backbone.to(device), device
        version = hashlib.sha256(f"{backbone.spec.model_dump_json()} {views.VERSION}".encode()).hexdigest()[:12]
        self.camera = Camera(backbone.spec.size, cache / version if cache else None)

    @torch.no_grad()
    def __call__(self, shots: Sequence[Shot]) -> Tensor:
        tokens = {index: shot.tokens for index, shot in enumerate(shots) if shot.tokens is not None}
        fresh = {
            index: shot.pixels for index, shot in enumerate(shots) if shot.tokens is None and shot.pixels is not None
        }
        if fresh:
            with autocast(self.device):
                # Rounded as the cache rounds them, so that a run gives the same result with it as without.
                computed = self.backbone(torch.stack(list(fresh.values())).to(self.device)).bfloat16()
            for index, row in zip(fresh, computed, strict=True):
                tokens[index] = row
                _store(shots[index], row)
        return torch.stack([tokens[index].to(self.device) for index in range(len(shots))]).float()

    def pixels(self, shots: Sequence[Shot]) -> Tensor:
        return torch.stack([shot.pixels for shot in shots if shot.pixels is not None]).to(self.device)


def _store(shot: Shot, tokens: Tensor) -> None:
    if shot.entry:
        shot.entry.parent.mkdir(parents=True, exist_ok=True)
        partial = shot.entry.with_suffix(f".{os.getpid()}")
        save_file({"tokens": tokens.cpu().contiguous(), "warp": torch.from_numpy(shot.warp.copy())}, partial)
        partial.replace(shot.entry)
