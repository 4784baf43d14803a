"""A pack, loaded for inference: the trunk runs once per frame, and each task's branch goes on from it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from perception.content import find_content
from perception.errors import InputError
from perception.manifest import GATE, Manifest
from perception.network.backbone import Backbone, autocast, has_fast_bf16
from perception.network.decoder import Placement, Raw
from perception.network.gate import BLANK, Gate, is_blank
from perception.network.pathway import PathwayNetwork
from perception.pack import read_weights
from perception.stage import FrameOutput, Image, TaskOutput

_MAX_MERGED = 1 / 3
"""Merging an adapter copies its blocks, which is worth it while they are at most this share of the backbone."""
_CPU_BATCH, _GPU_BATCH = 8, 64


class Model:
    """`perceive` keeps no state, so threads may share it. Without a `pack` the weights are untrained, for timing."""

    def __init__(self, pack: Path | None, manifest: Manifest, device: str | None) -> None:
        self.pack, self.manifest, self.device = pack, manifest, _device(device)
        self.backbone = Backbone(manifest.backbone).to(self.device)
        if has_fast_bf16(self.device):
            # Autocast would convert these on every call. Norms and the residual stream stay in fp32.
            for layer in self.backbone.modules():
                if isinstance(layer, nn.Linear):
                    layer.bfloat16()
        self.batch_size = _CPU_BATCH if self.device.type == "cpu" else _GPU_BATCH
        self.gate = None
        if pack and manifest.gate:
            self.gate = Gate(read_weights(pack, GATE, manifest.gate.sha256)).to(self.device)
        self.pathways: dict[str, PathwayNetwork] = {}
        self._cropping = ThreadPoolExecutor(torch.get_num_threads(), "crop")

    def load(self, name: str) -> None:
        if name in self.pathways:
            return
        pathway = self.manifest.pathways[name]
        network = PathwayNetwork(self.backbone, pathway).to(self.device)
        if self.pack:
            try:
                network.restore(read_weights(self.pack, name, pathway.sha256))
            except RuntimeError as error:
                raise InputError(f"The weights of {name} in {self.pack} do not fit its manifest: {error}") from error
        network.requires_grad_(False).eval()
        if len(network.branch.blocks) <= _MAX_MERGED * len(self.backbone.vit.blocks):
            network.branch.merge()
        self.pathways[name] = network

    def perceive(self, images: Sequence[Image], tasks: Sequence[str]) -> list[FrameOutput]:
        """The tasks' pathways must be loaded."""
        crops = list(self._cropping.map(self._crop, images))
        outputs = [FrameOutput(BLANK) for _ in images]
        rows = [row for row, (crop, _) in enumerate(crops) if not is_blank(crop)]
        size = self.batch_size
        for batch in (rows[first : first + size] for first in range(0, len(rows), size)):
            pixels, placements = zip(*(crops[row] for row in batch), strict=True)
            for row, output in zip(batch, self._batch(self._upload(pixels), placements, tasks), strict=True):
                outputs[row] = output
        return outputs

    def _crop(self, image: Image) -> tuple[Image, Placement]:
        content = find_content(image)
        return content.crop(image, self.manifest.backbone.size), Placement(content, *image.shape[:2])

    def _upload(self, crops: Sequence[Image]) -> Tensor:
        pixels = torch.from_numpy(np.stack(crops))
        return (
            pixels.pin_memory().to(self.device, non_blocking=True)
            if self.device.type == "cuda"
            else pixels.to(self.device)
        )

    @torch.inference_mode()
    def _batch(self, pixels: Tensor, placements: Sequence[Placement], tasks: Sequence[str]) -> list[FrameOutput]:
        with autocast(self.device):
            tokens = self.backbone(pixels)
        outputs = [FrameOutput(reason) for reason in self._refusals(tokens)]
        passed = [row for row, output in enumerate(outputs) if not output.unusable]
        if not passed:
            return outputs
        tokens, pixels = tokens[passed], pixels[passed]
        names = [name for task in dict.fromkeys(tasks) for name in self.manifest.pathways_of(task)]
        # Every branch is queued before any result is read, so a GPU never waits for post-processing in between.
        with autocast(self.device):
            raws: dict[str, Raw] = {name: self.pathways[name](tokens, pixels) for name in names}
        for name, raw in raws.items():
            decoder = self.pathways[name].decoder
            for row, part in zip(passed, decoder.read(raw, [placements[row] for row in passed]), strict=True):
                whole = outputs[row].tasks.setdefault(decoder.pathway.task, TaskOutput())
                whole.scores.extend(part.scores)
                whole.boxes.extend(part.boxes)
                whole.masks.extend(part.masks)
        return outputs

    def _refusals(self, tokens: Tensor) -> list[str | None]:
        if self.gate is None or self.manifest.gate is None:
            return [None] * len(tokens)
        with autocast(self.device):
            descriptions = self.backbone.describe(tokens)
        return self.gate.reasons(descriptions, self.manifest.gate)


def _device(name: str | None) -> torch.device:
    try:
        return torch.empty(0, device=name or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot use the device {name!r}: {str(error).splitlines()[0]}") from error
