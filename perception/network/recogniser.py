"""Scores how much a frame looks like the pack's procedure, from the frozen backbone's last patches."""

import torch
from torch import Tensor, nn


class Recogniser(nn.Module):
    """Two kinds of evidence, which err on different frames.

    A linear discriminant reads the mean of the patches. And each patch votes by whether it is nearer to a typical
    patch of the procedure or of the others, so that what resembles neither gives no support.
    """

    centre: Tensor
    direction: Tensor
    own: Tensor
    others: Tensor
    """Typical patches, as unit vectors from `centre`."""
    weights: Tensor
    bias: Tensor

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        for name in ("centre", "direction", "own", "others", "weights", "bias"):
            self.register_buffer(name, tensors[name].float())

    def forward(self, patches: Tensor) -> Tensor:
        """About 0, give or take 1, for a frame of the procedure, and lower for others."""
        return self.evidence(patches) @ self.weights + self.bias

    def evidence(self, patches: Tensor) -> Tensor:
        """(frames, patches, channels) to (frames, 2)."""
        centred = patches.float() - self.centre
        units = nn.functional.normalize(centred, dim=2)
        votes = (units @ self.own.T).amax(dim=2) - (units @ self.others.T).amax(dim=2)
        return torch.stack([centred.mean(dim=1) @ self.direction, votes.mean(dim=1)], dim=1)
