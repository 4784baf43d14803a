"""Several tasks' branches as one batch, so that a GPU reads each frozen weight once for all of them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from perception.network.backbone import ADAPTED_LAYERS, Branch, Features, sharing_weights


class Stack(nn.Module):
    """Gives what calling each of the unmerged `branches` in turn would."""

    def __init__(self, branches: Sequence[Branch]) -> None:
        super().__init__()
        self.count, self.branch = len(branches), sharing_weights(branches[0])
        for index, block in enumerate(self.branch.blocks):
            for name in ADAPTED_LAYERS:
                block.set_submodule(name, _Adapted([each.blocks[index].get_submodule(name) for each in branches]))

    def forward(self, tokens: Tensor) -> list[Features]:
        every = self.branch(tokens.repeat(self.count, 1, 1))
        parts = (tensor.chunk(self.count) for tensor in (every.summary, every.early, every.late, every.below_last))
        return [Features(*each) for each in zip(*parts, strict=True)]


class _Adapted(nn.Module):
    """One frozen layer, and an adapter for each equal part of the batch."""

    down: Tensor
    up: Tensor

    def __init__(self, layers: Sequence[Any]) -> None:
        super().__init__()
        self.base = layers[0].get_base_layer()
        downs = [layer.lora_A["default"].weight for layer in layers]
        ups = [layer.lora_B["default"].weight.T * layer.scaling["default"] for layer in layers]
        # Zeros bring a lower rank up to the highest.
        self.register_buffer("down", pad_sequence(downs, batch_first=True).mT.to(self.base.weight))
        self.register_buffer("up", pad_sequence(ups, batch_first=True).to(self.base.weight))

    def forward(self, x: Tensor) -> Tensor:
        frozen, parts = self.base(x), len(self.down)
        low = torch.bmm(x.reshape(parts, -1, x.shape[-1]), self.down)
        return torch.baddbmm(frozen.view(parts, -1, frozen.shape[-1]), low, self.up).view_as(frozen)
