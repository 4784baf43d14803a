"""Decoders that name what a frame shows: triplets, events, phases or any other labels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from perception.manifest import Pathway
from perception.network.backbone import Features, Geometry
from perception.network.decoder import Decoder, Map, Placement, Raw, Spotter, patch_layer, rounded
from perception.stage import TaskOutput

IMPOSSIBLE = -12.0
_UNSEEN = -4.0
"""The log-odds below which a label that others need is taken not to be there."""
_PACE = 4.0
"""Few steps must be enough to learn a strong dependence on the pathways below."""


class _FlagDecoder(Decoder):
    """Its `labels` are log-odds, each independent of the others."""

    def beliefs(self, raw: Raw) -> Tensor:
        return raw["labels"]

    def read(self, raw: Raw, placements: Sequence[Placement], each: Map = map) -> list[TaskOutput]:
        return [TaskOutput(scores) for scores in rounded(raw["labels"].sigmoid())]


class LabelDecoder(_FlagDecoder):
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
        self.spots = bool(pathway.auxiliary) and not pathway.rests_on
        if self.spots:
            self.presence = Spotter(pathway.width, len(pathway.auxiliary))
            # To begin with, a triplet's probability is multiplied by its instrument's.
            named = [[float(name.split(",")[0] == other) for name in pathway.names] for _, other in pathway.auxiliary]
            self.given = nn.Parameter(torch.tensor(named))

    def forward(self, features: Features, pixels: Tensor | None) -> Raw:
        patches = self.patches(features.late)
        scene = self.scene(torch.cat([features.summary, features.late.mean(dim=1)], dim=1))
        raw = {"presence": self.presence(patches)} if self.spots else {}
        parts = self.local(patches) + 0.25 * scene.float()  # The scene learns slowly: it identifies the operation.
        with torch.autocast(parts.device.type, enabled=False):
            raw["labels"] = parts @ self.parts + self.prior
            if self.spots:
                raw["labels"] = raw["labels"] + F.logsigmoid(raw["presence"]) @ self.given
        return raw


class RestingDecoder(LabelDecoder):
    """Labels that are read in the light of other pathways' beliefs, which far more frames have taught."""

    needs: Tensor

    def __init__(self, pathway: Pathway, geometry: Geometry) -> None:
        super().__init__(pathway, geometry)
        self.register_buffer("needs", _needs(pathway), persistent=False)
        self.context = nn.Parameter(torch.zeros(len(pathway.auxiliary), len(self.parts)))

    def is_possible(self, beliefs: Tensor) -> Tensor:
        """Frames x labels."""
        return self._needed(beliefs) > _UNSEEN

    def given_beliefs(self, raw: Raw, beliefs: Tensor) -> Raw:
        with torch.autocast(beliefs.device.type, enabled=False):
            logits = raw["labels"] + _PACE * beliefs.sigmoid() @ self.context @ self.parts
            chances = (F.logsigmoid(logits) + F.logsigmoid(self._needed(beliefs))).clamp(max=-1e-5)
            return {"labels": (chances - (-chances.expm1()).log()).where(self.is_possible(beliefs), IMPOSSIBLE)}

    def _needed(self, beliefs: Tensor) -> Tensor:
        best = beliefs[:, None].where(self.needs, IMPOSSIBLE).amax(dim=2)
        return best.where(self.needs.any(dim=1), -IMPOSSIBLE)


class ScoreDecoder(_FlagDecoder):
    """A logistic regression on the beliefs in each label's needs, for labels that too few frames teach to see."""

    needs: Tensor

    def __init__(self, pathway: Pathway, geometry: Geometry) -> None:
        super().__init__(pathway, geometry)
        needs = _needs(pathway)
        self.register_buffer("needs", needs | ~needs.any(dim=1, keepdim=True), persistent=False)
        self.context = nn.Parameter(torch.zeros(needs.shape))
        self.prior = nn.Parameter(torch.zeros(len(needs)))

    def forward(self, features: Features, beliefs: Tensor | None) -> Raw:
        assert beliefs is not None
        with torch.autocast(beliefs.device.type, enabled=False):
            return {"labels": F.linear(beliefs.float().sigmoid() - 0.5, self.context * self.needs, self.prior)}


class PhaseDecoder(LabelDecoder):
    """One label at a time. The auxiliary scores follow the labels', as the temporal model reads both."""

    def beliefs(self, raw: Raw) -> Tensor:
        return raw["labels"].softmax(dim=1).logit(1e-5)

    def read(self, raw: Raw, placements: Sequence[Placement], each: Map = map) -> list[TaskOutput]:
        scores = [raw["labels"].softmax(dim=1), *([raw["presence"].sigmoid()] if "presence" in raw else [])]
        return [TaskOutput(row) for row in rounded(torch.cat(scores, dim=1))]


def _needs(pathway: Pathway) -> Tensor:
    """Labels x the labels under them."""
    return torch.tensor([[name in label.needs for _, name in pathway.auxiliary] for label in pathway.labels])


def _parts(names: Sequence[str]) -> Tensor:
    """The (parts, labels) matrix that adds up each label from itself, its words and their pairs with the first."""
    members = []
    for name in names:
        words = list(enumerate(name.split(",")))
        members.append({tuple(words), *((word,) for word in words), *((words[0], word) for word in words[1:])})
    parts = sorted(set().union(*members))
    return torch.tensor([[(part in member) / len(member) ** 0.5 for member in members] for part in parts])
