"""A pack, loaded for inference: the trunk runs once per frame, and each task's branch goes on from it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from perception.content import find_content
from perception.errors import InputError
from perception.manifest import GATE, Manifest
from perception.network.backbone import Backbone, autocast
from perception.network.decoder import Placement
from perception.network.gate import BLANK, Gate, is_blank
from perception.network.pathway import PathwayNetwork
from perception.pack import read_weights
from perception.stage import FrameOutput, Image, TaskOutput

_MAX_MERGED = 1 / 3
"""Merging an adapter copies its blocks, which is worth it while they are at most this share of the backbone."""


class Model:
    """`perceive` keeps no state, so threads may share it."""

    def __init__(self, pack: Path, manifest: Manifest, device: str | None) -> None:
        self.pack, self.manifest, self.device = pack, manifest, _device(device)
        self.backbone = Backbone(manifest.backbone).to(self.device)
        self.gate = Gate(read_weights(pack, GATE, manifest.gate.sha256)).to(self.device) if manifest.gate else None
        self.pathways: dict[str, PathwayNetwork] = {}

    def load(self, name: str) -> None:
        if name in self.pathways:
            return
        pathway = self.manifest.pathways[name]
        network = PathwayNetwork(self.backbone, pathway).to(self.device)
        try:
            network.restore(read_weights(self.pack, name, pathway.sha256))
        except RuntimeError as error:
            raise InputError(f"The weights of {name} in {self.pack} do not fit its manifest: {error}") from error
        network.requires_grad_(False).eval()
        if len(network.branch.blocks) <= _MAX_MERGED * len(self.backbone.vit.blocks):
            network.branch.merge()
        self.pathways[name] = network

    @torch.inference_mode()
    def perceive(self, images: Sequence[Image], tasks: Sequence[str]) -> list[FrameOutput]:
        placements = [Placement(find_content(image), *image.shape[:2]) for image in images]
        size = self.manifest.backbone.size
        crops = [place.content.crop(image, size) for place, image in zip(placements, images, strict=True)]
        outputs = [FrameOutput(BLANK if is_blank(crop) else None) for crop in crops]
        rows = [row for row, output in enumerate(outputs) if not output.unusable]
        if not rows:
            return outputs

        pixels = torch.from_numpy(np.stack([crops[row] for row in rows])).to(self.device)
        with autocast(self.device):
            tokens = self.backbone(pixels)
        reasons = self._refusals(tokens)
        for row, reason in zip(rows, reasons, strict=True):
            outputs[row] = FrameOutput(reason)
        if passed := [index for index, reason in enumerate(reasons) if reason is None]:
            rows, tokens, pixels = [rows[index] for index in passed], tokens[passed], pixels[passed]
            for task in tasks:
                found = self._task(task, tokens, pixels, [placements[row] for row in rows])
                for row, output in zip(rows, found, strict=True):
                    outputs[row].tasks[task] = output
        return outputs

    def _refusals(self, tokens: Tensor) -> list[str | None]:
        if self.gate is None or self.manifest.gate is None:
            return [None] * len(tokens)
        with autocast(self.device):
            descriptions = self.backbone.describe(tokens)
        return self.gate.reasons(descriptions, self.manifest.gate)

    def _task(self, task: str, tokens: Tensor, pixels: Tensor, placements: Sequence[Placement]) -> list[TaskOutput]:
        joined = [TaskOutput() for _ in placements]
        for name in self.manifest.pathways_of(task):
            network = self.pathways[name]
            with autocast(self.device):
                raw = network(tokens, pixels)
            for whole, part in zip(joined, network.decoder.read(raw, placements), strict=True):
                whole.scores.extend(part.scores)
                whole.boxes.extend(part.boxes)
                whole.masks.extend(part.masks)
        return joined


def _device(name: str | None) -> torch.device:
    try:
        return torch.empty(0, device=name or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot use the device {name!r}: {str(error).splitlines()[0]}") from error
