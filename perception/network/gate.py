"""Decides whether a frame shows the inside of a body, before any task looks at it."""

import numpy as np
import torch
from torch import Tensor, nn

from perception.manifest import GateSpec
from perception.stage import Image

BLANK, OUTSIDE, UNFAMILIAR = "blank", "not inside the body", "unlike the training footage"

_MIN_CONTRAST = 3.0  # grey levels


def is_blank(crop: Image) -> bool:
    """Whether the middle of the view is one flat colour."""
    height, width = crop.shape[:2]
    middle = crop[height // 6 : -height // 6 : 4, width // 6 : -width // 6 : 4]
    return bool(np.std(middle, axis=(0, 1)).max() < _MIN_CONTRAST)


class Gate(nn.Module):
    """Two checks on `Backbone.describe`, which cost next to nothing.

    A classifier knows the operating room, the trocar and test patterns. The Mahalanobis distance from the training
    frames catches what nobody thought to teach it.
    """

    mean: Tensor
    whitening: Tensor
    direction: Tensor
    bias: Tensor

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        for name in ("mean", "whitening", "direction", "bias"):
            self.register_buffer(name, tensors[name].float())

    def forward(self, descriptions: Tensor) -> tuple[Tensor, Tensor]:
        """Each frame's novelty, which is about 1 for a training frame, and its log-odds of being outside."""
        centred = descriptions.float() - self.mean
        return (centred @ self.whitening).square().mean(dim=1).sqrt(), centred @ self.direction + self.bias

    @torch.no_grad()
    def reasons(self, descriptions: Tensor, spec: GateSpec) -> list[str | None]:
        """Why each frame is unusable, or None."""
        novelty, outside = self(descriptions)
        return [_reason(*each, spec) for each in zip(novelty.tolist(), outside.tolist(), strict=True)]


def _reason(novelty: float, outside: float, spec: GateSpec) -> str | None:
    """An instrument that fills the view is novel too, so mild novelty counts only if the classifier has doubts."""
    if outside > spec.max_outside:
        return OUTSIDE
    allowed = max(spec.max_novelty, spec.max_strangeness if outside < spec.max_outside / 2 else 0.0)
    return UNFAMILIAR if novelty > allowed else None
