"""What all decoders have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from torch import Tensor, nn

from perception.content import Content
from perception.manifest import Pathway
from perception.network.backbone import Features, Geometry
from perception.stage import TaskOutput

Raw = dict[str, Tensor]
Map = Callable[..., Iterable[TaskOutput]]
"""Like `map`, but perhaps on several threads."""


@dataclass(frozen=True, slots=True)
class Placement:
    """Where the network's input lies in a frame of this size."""

    content: Content
    height: int
    width: int


class Decoder(nn.Module, ABC):
    needs_pixels = False

    def __init__(self, pathway: Pathway, geometry: Geometry) -> None:
        super().__init__()
        self.pathway, self.geometry = pathway, geometry

    @abstractmethod
    def forward(self, features: Features, pixels: Tensor | None) -> Raw:
        """The logits that a loss needs."""

    @abstractmethod
    def beliefs(self, raw: Raw) -> Tensor:
        """The log-odds that each frame shows each label, for the pathways that rest on this one."""

    @abstractmethod
    def read(self, raw: Raw, placements: Sequence[Placement], each: Map = map) -> list[TaskOutput]:
        """Each frame's output, in the frame's coordinates."""

    def as_map(self, patches: Tensor) -> Tensor:
        return patches.unflatten(1, self.geometry.grid).permute(0, 3, 1, 2)


def patch_layer(channels: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(channels, width), nn.GELU(), nn.Dropout(0.1))


class Spotter(nn.Linear):
    """Scores each label in every patch and attends to the best, so that a small instrument is not averaged away."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__(width, labels)
        nn.init.constant_(self.bias, -2.0)

    def forward(self, patches: Tensor) -> Tensor:
        logits = super().forward(patches).float()
        return (logits * logits.softmax(dim=1)).sum(dim=1)


def rounded(values: Tensor) -> list:
    """Short numbers, as every frame's are stored."""
    return values.cpu().double().round(decimals=4).tolist()
