"""One task's way through the network: an adapted branch and a decoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from perception.manifest import Pathway
from perception.network.backbone import Backbone, Branch, Features, Geometry
from perception.network.decoder import Decoder, Raw
from perception.network.labels import LabelDecoder, PhaseDecoder, RestingDecoder, ScoreDecoder


class PathwayNetwork(nn.Module):
    def __init__(self, backbone: Backbone, pathway: Pathway) -> None:
        super().__init__()
        self.branch = Branch(backbone, pathway.rank, only_last=bool(pathway.rests_on))
        self.decoder = _decoder(pathway, backbone.geometry)

    def forward(self, tokens: Tensor, beside: Tensor | None, keep: Tensor | None = None, adapt: bool = True) -> Raw:
        """`beside` is the pixels, or for a pathway that rests on others their beliefs.

        Without `adapt`, no gradient reaches the adapter, which makes a training step far cheaper.
        """
        with torch.set_grad_enabled(adapt and torch.is_grad_enabled()):
            features = self.branch(tokens, keep)
        if isinstance(self.decoder, RestingDecoder) and beside is not None:
            return self.decoder.given_beliefs(self.decoder(features, None), beside)
        return self.decoder(features, beside)

    def learned(self) -> dict[str, Tensor]:
        """The adapter's and the decoder's tensors: all that a pack stores."""
        return {key: value for key, value in self.state_dict().items() if ".lora_" in key or key.startswith("decoder.")}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        if tensors.keys() != self.learned().keys():
            raise RuntimeError("the tensors have other names than the network's")
        self.load_state_dict(tensors, strict=False)


def footing(under: Sequence[tuple[PathwayNetwork, Features, Raw]]) -> tuple[Tensor, Tensor]:
    """The two inputs of a pathway that rests on these."""
    return under[0][1].below_last, torch.cat([network.decoder.beliefs(raw) for network, _, raw in under], dim=1)


def _decoder(pathway: Pathway, geometry: Geometry) -> Decoder:
    """The libraries behind boxes and masks are slow to import, so only a task that needs them does."""
    if pathway.decoder == "boxes":
        from perception.network.boxes import BoxDecoder

        return BoxDecoder(pathway, geometry)
    if pathway.decoder == "masks":
        from perception.network.segments import MaskDecoder

        return MaskDecoder(pathway, geometry)
    if pathway.rests_on:
        return (RestingDecoder if pathway.rank else ScoreDecoder)(pathway, geometry)
    return (PhaseDecoder if pathway.decoder == "phases" else LabelDecoder)(pathway, geometry)
