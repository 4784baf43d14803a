"""A pack, loaded for inference: the trunk runs once per frame, and each task's branch goes on from it."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from perception.content import find_content
from perception.errors import InputError
from perception.manifest import GATE, RECOGNISER, TRUNK, Manifest
from perception.network.backbone import Backbone, Features, autocast, has_fast_bf16
from perception.network.decoder import Placement, Raw
from perception.network.device import choose_device, describe
from perception.network.gate import BLANK, Gate, is_blank
from perception.network.graphs import Graphs, T
from perception.network.labels import IMPOSSIBLE, RestingDecoder
from perception.network.pathway import PathwayNetwork, footing
from perception.network.recogniser import Recogniser
from perception.network.stack import Stack
from perception.pack import read_weights
from perception.stage import FrameOutput, Image, TaskOutput

_MAX_MERGED = 1 / 3
"""Merging an adapter copies its blocks, which is worth it while they are at most this share of the backbone."""
_CPU_BATCH, _GPU_BATCH = 8, 32


class Model:
    """Threads may share it. Without a `pack` the weights are untrained, for timing.

    `fused` stacks the branches and replays single frames as CUDA graphs, and is the default on CUDA.
    """

    def __init__(self, pack: Path | None, manifest: Manifest, device: str | None, fused: bool | None = None) -> None:
        self.pack, self.manifest, self.device = pack, manifest, choose_device(device)
        self.backbone = Backbone(manifest.backbone).to(self.device)
        if pack and manifest.trunk:
            self.backbone.quantise(read_weights(pack, TRUNK, manifest.trunk.sha256))
        if has_fast_bf16(self.device):
            # Autocast would convert these on every call. Norms and the residual stream stay in fp32.
            for layer in self.backbone.modules():
                if isinstance(layer, nn.Linear):
                    layer.bfloat16()
        self.batch_size = _CPU_BATCH if self.device.type == "cpu" else _GPU_BATCH
        self.gate = None
        if pack and manifest.gate:
            self.gate = Gate(read_weights(pack, GATE, manifest.gate.sha256)).to(self.device)
        self.recogniser: Recogniser | None = None
        self.pathways: dict[str, PathwayNetwork] = {}
        self._threads = ThreadPoolExecutor(torch.get_num_threads(), "frame")
        self._turns = ThreadPoolExecutor(2, "batch")
        depth = len(self.backbone.vit.blocks)
        self._merged = depth - manifest.backbone.branch_at <= _MAX_MERGED * depth
        self._fused = self.device.type == "cuda" if fused is None else fused
        self.skips = not self._fused
        """Whether a branch leaves out frames in which none of its labels can be. A GPU would wait to learn which."""
        self._stacks: dict[tuple[str, ...], Stack] = {}
        self._graphs = Graphs()

    @property
    def device_name(self) -> str:
        return describe(self.device)

    def load(self, name: str) -> None:
        if name in self.pathways:
            return
        pathway = self.manifest.pathways[name]
        for under in pathway.rests_on:
            self.load(under)
        network = PathwayNetwork(self.backbone, pathway).to(self.device)
        if self.pack:
            try:
                network.restore(read_weights(self.pack, name, pathway.sha256))
            except RuntimeError as error:
                raise InputError(f"The weights of {name} in {self.pack} do not fit its manifest: {error}") from error
        network.requires_grad_(False).eval()
        if self._merged:
            network.branch.merge()
        self.pathways[name] = network

    def load_recogniser(self, pack: Path) -> None:
        if self.recogniser is None and self.manifest.recogniser:
            weights = read_weights(pack, RECOGNISER, self.manifest.recogniser.sha256)
            self.recogniser = Recogniser(weights).to(self.device)

    def perceive(self, images: Sequence[Image], tasks: Sequence[str]) -> list[FrameOutput]:
        """The tasks' pathways must be loaded."""
        batches = [images[first : first + self.batch_size] for first in range(0, len(images), self.batch_size)]
        # On a GPU, one batch is in the network while the processor crops another, or encodes its masks.
        each = self._turns.map if self._fused and len(batches) > 1 else map
        return list(chain.from_iterable(each(partial(self._perceive, tasks=tasks), batches)))

    def _perceive(self, images: Sequence[Image], tasks: Sequence[str]) -> list[FrameOutput]:
        crops = {row: crop for row, crop in enumerate(self._threads.map(self._crop, images)) if crop}
        outputs: dict[int, FrameOutput] = {}
        if crops:
            pixels, placements = zip(*crops.values(), strict=True)
            outputs.update(zip(crops, self._batch(self._upload(pixels), placements, tasks), strict=True))
        return [outputs.get(row) or FrameOutput(BLANK) for row in range(len(images))]

    def _crop(self, image: Image) -> tuple[Image, Placement] | None:
        """None for a blank frame."""
        content = find_content(image)
        crop = content.crop(image, self.manifest.backbone.size)
        return None if is_blank(crop) else (crop, Placement(content, *image.shape[:2]))

    def _upload(self, crops: Sequence[Image]) -> Tensor:
        pixels = torch.from_numpy(np.stack(crops))
        return (
            pixels.pin_memory().to(self.device, non_blocking=True)
            if self.device.type == "cuda"
            else pixels.to(self.device)
        )

    @torch.inference_mode()
    def _batch(self, pixels: Tensor, placements: Sequence[Placement], tasks: Sequence[str]) -> list[FrameOutput]:
        tokens, descriptions = self._launch("trunk", self._trunk, pixels)
        outputs = [FrameOutput(reason) for reason in self._refusals(descriptions)]
        passed = [row for row, output in enumerate(outputs) if not output.unusable]
        if not passed:
            return outputs
        if self.recogniser and RECOGNISER in tasks:
            with autocast(self.device):
                patches = self.backbone.finish(tokens[passed])
            for row, score in zip(passed, self.recogniser(patches).tolist(), strict=True):
                outputs[row].tasks[RECOGNISER] = TaskOutput([score])
        names = tuple(name for name, pathway in self.manifest.pathways.items() if pathway.task in tasks)
        if not names:
            return outputs
        # Every branch is queued before any result is read, so a GPU never waits for post-processing in between.
        raws = self._launch(names, partial(self._branches, names), tokens[passed], pixels[passed])
        for name, raw in zip(names, raws, strict=True):
            decoder = self.pathways[name].decoder
            parts = decoder.read(raw, [placements[row] for row in passed], self._threads.map)
            for row, part in zip(passed, parts, strict=True):
                whole = outputs[row].tasks.setdefault(decoder.pathway.task, TaskOutput())
                whole.scores.extend(part.scores)
                whole.boxes.extend(part.boxes)
                whole.masks.extend(part.masks)
        return outputs

    def _launch(self, key: Hashable, stage: Callable[..., T], *inputs: Tensor) -> T:
        return self._graphs.run(key, stage, *inputs) if self._fused and len(inputs[0]) == 1 else stage(*inputs)

    def _trunk(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The tokens, and what the gate looks at."""
        with autocast(self.device):
            tokens = self.backbone(pixels)
            return tokens, tokens[:, :0] if self.gate is None else self.backbone.describe(tokens)

    def _branches(self, names: tuple[str, ...], tokens: Tensor, pixels: Tensor) -> list[Raw]:
        under = {name: self.manifest.pathways[name].rests_on for name in names}
        roots = tuple(dict.fromkeys(root for name in names for root in under[name] or [name]))
        with autocast(self.device):
            done = {}
            for root, features in zip(roots, self._features(roots, tokens), strict=True):
                done[root] = self.pathways[root], features, self.pathways[root].decoder(features, pixels)
            return [
                self._resting(name, *footing([done[root] for root in under[name]])) if under[name] else done[name][2]
                for name in names
            ]

    def _features(self, names: tuple[str, ...], tokens: Tensor) -> list[Features]:
        networks = [self.pathways[name] for name in names]
        stacked = self._fused and not self._merged and len(names) > 1  # Merged branches share no weights.
        if stacked and names not in self._stacks:
            self._stacks[names] = Stack([network.branch for network in networks])
        return self._stacks[names](tokens) if stacked else [network.branch(tokens) for network in networks]

    def _resting(self, name: str, tokens: Tensor, beliefs: Tensor) -> Raw:
        network = self.pathways[name]
        if not self.skips or not isinstance(network.decoder, RestingDecoder):
            return network(tokens, beliefs)
        possible = network.decoder.is_possible(beliefs)
        logits, rows = torch.full_like(possible, IMPOSSIBLE, dtype=torch.float32), possible.any(dim=1)
        if rows.any():
            logits[rows] = network(tokens[rows], beliefs[rows])["labels"]
        return {"labels": logits}

    def _refusals(self, descriptions: Tensor) -> list[str | None]:
        if self.gate is None or self.manifest.gate is None:
            return [None] * len(descriptions)
        return self.gate.reasons(descriptions, self.manifest.gate)
