"""The trunk in 8-bit integers, on the oneDNN kernels that come with torch."""

from collections.abc import Iterable, Mapping

import torch
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.nn import functional as F

from perception.errors import InputError

_MEASURED = ("attn.qkv", "mlp.fc1", "mlp.fc2")
_HEADROOM = 1.1
_BALANCE = 0.6
"""How far a channel's step follows its own range, and not the size of the weights that read it."""
_WIDEST_HIDDEN = 6.0
"""A hidden layer has one step for all channels. Beyond this range the step is too coarse, and it stays in floats."""
_LEAST_GELU = 0.17
_FRAMES_PER_THREAD = 2
"""More would not fit the processor's cache."""


def has_fast_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.cpu._is_avx2_supported()


@torch.no_grad()
def measure_ranges(blocks: nn.Sequential, batches: Iterable[Tensor]) -> dict[str, Tensor]:
    """The least and the greatest input of each channel of each layer, as (2, channels), on these tokens."""
    if not all(type(block) is Block and isinstance(getattr(block.mlp, "act", None), nn.GELU) for block in blocks):
        raise InputError("Only a plain vision transformer, such as DINOv2, can be quantised.")
    seen: dict[str, list[Tensor]] = {f"{index}.{name}": [] for index in range(len(blocks)) for name in _MEASURED}
    hooks = [
        blocks.get_submodule(name).register_forward_pre_hook(
            lambda _, inputs, ends=ends: ends.extend(inputs[0].flatten(0, 1).float().aminmax(dim=0))
        )
        for name, ends in seen.items()
    ]
    for tokens in batches:
        blocks(tokens)
    for hook in hooks:
        hook.remove()
    return {name: torch.stack(tuple(torch.stack(ends).aminmax(dim=0))) for name, ends in seen.items()}


class QuantisedBlocks:
    """Gives nearly what `blocks` would. What is not worth quantising runs in `precision`."""

    def __init__(self, blocks: nn.Sequential, ranges: Mapping[str, Tensor], precision: torch.dtype) -> None:
        self._blocks = [
            _Block(block, [ranges[f"{index}.{name}"].float() for name in _MEASURED], precision)
            for index, block in enumerate(blocks)
        ]

    def __call__(self, tokens: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            parts = list(tokens.float().split(_FRAMES_PER_THREAD * torch.get_num_threads()))
            for block in self._blocks:
                parts = [block(part) for part in parts]
            return torch.cat(parts)


class _Block:
    def __init__(self, block: Block, ranges: list[Tensor], precision: torch.dtype) -> None:
        self.heads, self.precision = block.attn.num_heads, precision
        queries = torch.ones(3, block.attn.qkv.in_features)
        queries[0] = block.attn.scale
        self.qkv = _NormLinear(block.norm1, *_scaled(block.attn.qkv, queries.flatten()), ranges[0])
        self.proj = [each.to(precision) for each in _scaled(block.attn.proj, block.ls1.gamma)]
        self.fc1 = _NormLinear(block.norm2, block.mlp.fc1.weight, block.mlp.fc1.bias, ranges[1])
        weight, bias = _scaled(block.mlp.fc2, block.ls2.gamma)
        span = _HEADROOM * float(ranges[2].max()) + _LEAST_GELU
        self.fc2 = _Linear(weight, bias, span / 255, round(_LEAST_GELU * 255 / span)) if span < _WIDEST_HIDDEN else None
        self.fc2_in_floats = weight.to(precision), bias.to(precision)

    def __call__(self, tokens: Tensor) -> Tensor:
        qkv = self.qkv(tokens, self.precision).unflatten(2, (3, self.heads, -1))
        queries, keys, values = qkv.permute(2, 0, 3, 1, 4)
        attended = ((queries @ keys.mT).softmax(dim=-1) @ values).transpose(1, 2).flatten(2)
        tokens = tokens + F.linear(attended, *self.proj)
        if self.fc2 is None:
            return tokens.add_(F.linear(self.fc1(tokens, self.precision, gelu=True), *self.fc2_in_floats))
        return tokens.add_(self.fc2(self.fc1(tokens, self.fc2, gelu=True), torch.float32))


class _Linear:
    """Reads bytes that stand for `step * (byte - zero)`, and gives floats, or the bytes of the layer that is next."""

    def __init__(self, weight: Tensor, bias: Tensor, step: float, zero: int) -> None:
        self.step, self.zero, self._bias = step, zero, bias.float()
        # Without VNNI, pairs of products are summed in 16 bits, which weights of the full 8 would overflow.
        levels = 127 if torch.cpu._is_vnni_supported() else 63
        self._steps = weight.abs().amax(dim=1).clamp(min=1e-12) / levels
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack((weight / self._steps[:, None]).round().to(torch.int8), None)

    def __call__(self, inputs: Tensor, to: "torch.dtype | _Linear", gelu: bool = False) -> Tensor:
        output = (to.step, to.zero, None) if isinstance(to, _Linear) else (1.0, 0, to)
        after: tuple[object, ...] = ("gelu", [], "none") if gelu else ("none", [], "")
        weights = self._packed, self._steps, self._zeros, self._bias
        return torch.ops.onednn.qlinear_pointwise(inputs, self.step, self.zero, *weights, *output, *after)


class _NormLinear(_Linear):
    """A few channels are far wider than the rest. Each gets its own step, which the norm applies at no cost."""

    def __init__(self, norm: nn.LayerNorm, weight: Tensor, bias: Tensor, ends: Tensor) -> None:
        middle, reach = ends.mean(dim=0), (_HEADROOM * (ends[1] - ends[0]) / 2).clamp(min=1e-6)
        steps = reach**_BALANCE / weight.norm(dim=0).clamp(min=1e-6) ** (1 - _BALANCE)
        steps *= (reach / steps).max() / 127
        super().__init__(weight * steps, bias + weight @ middle, 1.0, 128)
        self._norm = norm.weight / steps, (norm.bias - middle) / steps + 128.5, norm.eps  # The half rounds.

    def __call__(self, inputs: Tensor, to: "torch.dtype | _Linear", gelu: bool = False) -> Tensor:
        levels = F.layer_norm(inputs, inputs.shape[2:], *self._norm)
        return super().__call__(levels.clamp_(0, 255).to(torch.uint8), to, gelu)


def _scaled(layer: nn.Linear, factors: Tensor) -> tuple[Tensor, Tensor]:
    return layer.weight * factors[:, None], layer.bias * factors
