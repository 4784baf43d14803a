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
from perception.manifest import Pathway
from perception.network.backbone import Backbone, autocast
from perception.network.pathway import PathwayNetwork, footing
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
    def __init__(self, backbone: Backbone, device: torch.device, cache: Path | None, ranges: str = "") -> None:
        """`ranges` names those that the backbone is quantised with."""
        self.backbone, self.device = backbone.to(device), device
        described = f"{backbone.spec.model_dump_json()} {views.VERSION}{ranges if backbone.quantised else ''}"
        version = hashlib.sha256(described.encode()).hexdigest()[:12]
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
                _store(shots[index].entry, tokens=row, warp=torch.from_numpy(shots[index].warp.copy()))
        return torch.stack([tokens[index].to(self.device) for index in range(len(shots))]).float()

    def pixels(self, shots: Sequence[Shot]) -> Tensor:
        return torch.stack([shot.pixels for shot in shots if shot.pixels is not None]).to(self.device)


class Feed:
    """A pathway's two inputs: from the trunk, or from the finished pathways `under` it, which are cached as well."""

    def __init__(self, trunk: Trunk, pathway: Pathway, under: Sequence[PathwayNetwork] = ()) -> None:
        self.trunk, self.under = trunk, under
        self.needs_pixels = pathway.decoder == "masks" or any(each.decoder.needs_pixels for each in under)
        self._suffix = "".join(f".{each.decoder.pathway.sha256[:8]}" for each in under) + ".safetensors"

    @torch.no_grad()
    def __call__(self, shots: Sequence[Shot]) -> tuple[Tensor, Tensor | None]:
        if not self.under:
            return self._from_trunk(shots)
        entries = [shot.entry and shot.entry.with_suffix(self._suffix) for shot in shots]
        rows = {index: load_file(entry) for index, entry in enumerate(entries) if entry and entry.exists()}
        if fresh := [index for index in range(len(shots)) if index not in rows]:
            tokens, pixels = self._from_trunk([shots[index] for index in fresh])
            with autocast(self.trunk.device):
                features = [(network, network.branch(tokens)) for network in self.under]
                inputs = footing([(network, own, network.decoder(own, pixels)) for network, own in features])
            for index, own, beliefs in zip(fresh, *inputs, strict=True):
                rows[index] = {"tokens": own.bfloat16().cpu(), "beliefs": beliefs.cpu()}
                _store(entries[index], **rows[index])
        stacked = (torch.stack([rows[index][key] for index in range(len(shots))]) for key in ("tokens", "beliefs"))
        tokens, beliefs = (each.to(self.trunk.device).float() for each in stacked)
        return tokens, beliefs

    def _from_trunk(self, shots: Sequence[Shot]) -> tuple[Tensor, Tensor | None]:
        return self.trunk(shots), self.trunk.pixels(shots) if self.needs_pixels else None


def _store(entry: Path | None, **tensors: Tensor) -> None:
    if entry:
        entry.parent.mkdir(parents=True, exist_ok=True)
        partial = entry.with_suffix(f".{os.getpid()}")
        save_file({key: each.cpu().contiguous() for key, each in tensors.items()}, partial)
        partial.replace(entry)
