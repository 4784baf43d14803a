"""The frozen vision transformer, split into a shared trunk and a branch for each pathway."""

import copy
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from perception.errors import InputError
from perception.manifest import BackboneSpec
from perception.network.quantised import QuantisedBlocks, has_fast_int8, measure_ranges
from perception.network.weights import load_weights

ADAPTED_LAYERS = ["attn.qkv", "attn.proj", "mlp.fc1", "mlp.fc2"]
M = TypeVar("M", bound=nn.Module)


@dataclass(frozen=True, slots=True)
class Geometry:
    """What a decoder must know about the backbone."""

    size: tuple[int, int]
    grid: tuple[int, int]
    channels: int
    prefix: int
    """How many class and register tokens come before the patches."""


@dataclass(frozen=True, slots=True)
class Features:
    """A branch's output, as (batch, tokens, channels)."""

    summary: Tensor
    """The class token, as (batch, channels)."""
    early: Tensor
    """The patches three blocks before the end, or where the branch starts if that is later."""
    late: Tensor
    below_last: Tensor
    """All tokens as they enter the last block, from where a pathway that rests on this one goes on."""


class Backbone(nn.Module):
    """Calling it runs the trunk: uint8 pictures (batch, height, width, 3) in, tokens out."""

    def __init__(self, spec: BackboneSpec) -> None:
        super().__init__()
        self.spec = spec
        if not timm.is_model(spec.model):
            raise InputError(f"timm has no model named {spec.model!r}.")
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            # The default layer scale would all but mute the blocks of a model that keeps its random weights.
            # With a fixed size, the position code is made once rather than uploaded in every pass.
            self.vit = timm.create_model(
                spec.model, img_size=spec.size, dynamic_img_size=False, num_classes=0, init_values=1.0
            )
        patch = self.vit.patch_embed.patch_size[0]
        if spec.size[0] % patch or spec.size[1] % patch:
            raise InputError(f"The input size of {spec.model} must be a multiple of {patch}, unlike {spec.size}.")
        if spec.branch_at >= len(self.vit.blocks):
            raise InputError(f"branch_at must be below {len(self.vit.blocks)}, the depth of {spec.model}.")
        grid = (spec.size[0] // patch, spec.size[1] // patch)
        self.geometry = Geometry(spec.size, grid, self.vit.embed_dim, self.vit.num_prefix_tokens)
        if spec.weights:
            self.vit.load_state_dict(load_weights(spec.weights, grid))
        self.requires_grad_(False).eval()
        self.quantised: QuantisedBlocks | None = None

    def forward(self, pixels: Tensor) -> Tensor:
        tokens, rope = self._embed(pixels)
        if self.quantised:
            return self.quantised(tokens)
        for block in self.vit.blocks[: self.spec.branch_at]:
            tokens = _run(block, tokens, rope)
        return tokens

    def ranges(self, batches: Iterable[Tensor]) -> dict[str, Tensor]:
        """What `quantise` needs, from some pictures."""
        return measure_ranges(self.vit.blocks[: self.spec.branch_at], (self._embed(each)[0] for each in batches))

    def quantise(self, ranges: Mapping[str, Tensor]) -> None:
        """Run the trunk in 8 bits from now on, if its device gains by that."""
        if has_fast_int8(device := self.vit.cls_token.device):
            precision = torch.bfloat16 if has_fast_bf16(device) else torch.float32
            self.quantised = QuantisedBlocks(self.vit.blocks[: self.spec.branch_at], ranges, precision)

    def describe(self, tokens: Tensor) -> Tensor:
        """One vector per picture from the trunk's output, taken no earlier than halfway up the backbone."""
        if further := self.vit.blocks[self.spec.branch_at : len(self.vit.blocks) // 2]:
            rope = self.rope()
            for block in further:
                tokens = _run(block, tokens, rope)
        tokens = nn.functional.layer_norm(tokens.float(), tokens.shape[2:])
        return torch.cat([tokens[:, 0], tokens[:, self.geometry.prefix :].mean(dim=1)], dim=1)

    def finish(self, tokens: Tensor) -> Tensor:
        """The patches at the top of the backbone, from the trunk's output, with no adapter."""
        rope = self.rope()
        for block in self.vit.blocks[self.spec.branch_at :]:
            tokens = _run(block, tokens, rope)
        return self.vit.norm(tokens)[:, self.geometry.prefix :]

    def rope(self) -> Tensor | None:
        """The rotary position code that every block of a DINOv3 needs. DINOv2 has none."""
        return self._embed(self.vit.cls_token.new_zeros(1, *self.spec.size, 3))[1]

    def _embed(self, pixels: Tensor) -> tuple[Tensor, Tensor | None]:
        embedded = self.vit._pos_embed(self.vit.patch_embed(normalise(pixels)))
        tokens, rope = embedded if isinstance(embedded, tuple) else (embedded, None)
        return self.vit.norm_pre(tokens), rope


class Branch(nn.Module):
    """The blocks from `branch_at` on, or only the last, with one LoRA adapter. Of rank 0, it has no block.

    Its layers are its own but their frozen weights are the backbone's, so there is no active adapter to switch,
    and any number of threads can run any branches at once.
    """

    rope: Tensor | None

    def __init__(self, backbone: Backbone, rank: int, only_last: bool = False) -> None:
        from peft import LoraConfig, inject_adapter_in_model  # Slow to import, and the trunk does without.

        super().__init__()
        blocks = backbone.vit.blocks[-1 if only_last else backbone.spec.branch_at :]
        self.blocks = sharing_weights(blocks if rank else blocks[:0])
        self.norm = sharing_weights(backbone.vit.norm)
        self.prefix = backbone.geometry.prefix
        self.register_buffer("rope", backbone.rope(), persistent=False)
        if not rank:
            return
        for block in self.blocks:
            block.attn.qkv_bias_separate = True  # Otherwise timm's `_qkvb` models go around the adapter.
        inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=ADAPTED_LAYERS), self.blocks)
        for block in self.blocks:
            for name in ADAPTED_LAYERS:  # Under autocast, peft's cast to fp32 would only be cast back.
                block.get_submodule(name).cast_input_dtype_enabled = False

    def forward(self, tokens: Tensor, keep: Tensor | None = None) -> Features:
        """`keep` lists the patches to look at, by default all."""
        rope = self.rope
        if keep is not None:
            tokens = torch.cat([tokens[:, : self.prefix], tokens[:, self.prefix + keep]], dim=1)
            rope = None if rope is None else rope[keep]
        early = below_last = tokens
        for remaining, block in zip(range(len(self.blocks), 0, -1), self.blocks, strict=True):
            if remaining == 3:
                early = tokens
            below_last, tokens = tokens, _run(block, tokens, rope)
        late = self.norm(tokens)
        return Features(late[:, 0], self.norm(early[:, self.prefix :]), late[:, self.prefix :], below_last)

    def merge(self) -> None:
        """Fold the adapter into a private copy of the weights: faster, for the memory of these blocks."""
        for block in self.blocks:
            for name in ADAPTED_LAYERS:
                adapted = block.get_submodule(name)
                layer = adapted.get_base_layer()
                weight = layer.weight + adapted.get_delta_weight("default")
                layer.weight = nn.Parameter(weight.to(layer.weight.dtype), requires_grad=False)
                block.set_submodule(name, layer)


def sharing_weights(module: M) -> M:
    """A copy with layers of its own, but the same parameters."""
    return copy.deepcopy(module, {id(parameter): parameter for parameter in module.parameters()})


def normalise(pixels: Tensor) -> Tensor:
    """uint8 (batch, height, width, 3) to the float (batch, 3, height, width) that ImageNet models expect."""
    mean, std = _imagenet_statistics(pixels.device)
    return ((pixels / 255 - mean) / std).permute(0, 3, 1, 2)


def has_fast_bf16(device: torch.device) -> bool:
    """Without hardware support, bf16 is many times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def autocast(device: torch.device) -> AbstractContextManager:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bf16(device))


@cache
def _imagenet_statistics(device: torch.device) -> Tensor:
    return torch.tensor([IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD], device=device)


def _run(block: nn.Module, tokens: Tensor, rope: Tensor | None) -> Tensor:
    return block(tokens) if rope is None else block(tokens, rope=rope)
