"""Decoders that name what a frame shows: triplets, events, phases or any other labels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from perception.manifest import Pathway
from perception.network.backbone import Features, Geometry
from perception.network.decoder import Decoder, Placement, Raw, Spotter, patch_layer, rounded
from perception.stage import TaskOutput


class LabelDecoder(Decoder):
    """Any number of labels at once.

    A label such as `hook,dissect,gallbladder` is scored through its parts as well as whole, so a rare one
    borrows from the common ones. The auxiliary labels, usually the instruments, feed into the labels.
    """

    parts: Tensor

    def __init__(self, pathway: Pathway, geometry: Geometry) -> None:
        super().__init__(pathway, geometry)
        self.register_buffer("parts", _parts(pathway.names), persistent=False)
        self.patches = patch_layer(geometry.channels, pathway.width)
        self.local = Spotter(pathway.width, len(self.parts))
        self.scene = nn.Sequential(nn.Dropout(0.3), nn.Linear(2 * geometry.channels, len(self.parts)))
        self.prior = nn.Parameter(torch.zeros(len(pathway.labels)))
        for parameter in (self.local.bias, *self.scene.parameters()):
            nn.init.zeros_(parameter)
        if pathway.auxiliary:
            self.presence = Spotter(pathway.width, len(pathway.auxiliary))
            # To begin with, a triplet's probability is multiplied by its instrument's.
            named = [[float(name.split(",")[0] == other) for name in pathway.names] for _, other in pathway.auxiliary]
            self.given = nn.Parameter(torch.tensor(named))

    def forward(self, features: Features, pixels: Tensor | None) -> Raw:
        patches = self.patches(features.late)
        scene = self.scene(torch.cat([features.summary, features.late.mean(dim=1)], dim=1))
        raw = {"presence": self.presence(patches)} if self.pathway.auxiliary else {}
        parts = self.local(patches) + 0.25 * scene.float()  # The scene learns slowly: it identifies the operation.
        with torch.autocast(parts.device.type, enabled=False):
            raw["labels"] = parts @ self.parts + self.prior
            if self.pathway.auxiliary:
                raw["labels"] = raw["labels"] + F.logsigmoid(raw["presence"]) @ self.given
        return raw

    def read(self, raw: Raw, placements: Sequence[Placement]) -> list[TaskOutput]:
        return [TaskOutput(scores) for scores in rounded(raw["labels"].sigmoid())]


class PhaseDecoder(LabelDecoder):
    """One label at a time. The auxiliary scores follow the labels', as the temporal model reads both."""

    def read(self, raw: Raw, placements: Sequence[Placement]) -> list[TaskOutput]:
        scores = [raw["labels"].softmax(dim=1), *([raw["presence"].sigmoid()] if "presence" in raw else [])]
        return [TaskOutput(row) for row in rounded(torch.cat(scores, dim=1))]


def _parts(names: Sequence[str]) -> Tensor:
    """The (parts, labels) matrix that adds up each label from itself, its words and their pairs with the first."""
    members = []
    for name in names:
        words = list(enumerate(name.split(",")))
        members.append({tuple(words), *((word,) for word in words), *((words[0], word) for word in words[1:])})
    parts = sorted(set().union(*members))
    return torch.tensor([[(part in member) / len(member) ** 0.5 for member in members] for part in parts])
