import numpy as np
import pytest
import torch

from perception.errors import InputError
from perception.manifest import STARTER, TRUNK, BackboneSpec, GateSpec, load_manifest
from perception.media import Recording
from perception.network.backbone import Backbone
from perception.network.gate import OUTSIDE, UNFAMILIAR, Gate
from perception.network.quantised import has_fast_int8
from perception.pack import read_weights
from perception.training.views import render


@torch.no_grad()
def test_the_starters_trunk_is_nearly_the_same_in_8_bits(data):
    manifest = load_manifest()
    shown = next(Recording.open([data / "videos" / "hysterectomy-smoke.avi"]).pictures())
    pixels = torch.from_numpy(
        np.stack([render(shown.image, manifest.backbone.size, seed).pixels for seed in (None, 1)])
    )
    backbone = Backbone(manifest.backbone)
    exact = backbone(pixels)
    backbone.quantise(read_weights(STARTER, TRUNK, manifest.trunk.sha256))
    assert bool(backbone.quantised) == has_fast_int8(pixels.device)
    rough = backbone(pixels)
    assert torch.cosine_similarity(rough, exact, dim=2).mean() > 0.99
    assert torch.cosine_similarity(backbone(pixels[:1]), rough[:1], dim=2).min() > 0.98


def test_a_backbone_that_cannot_be_quantised_says_so():
    backbone = Backbone(BackboneSpec(model="vit_small_patch16_dinov3", weights=None, size=(32, 32), branch_at=1))
    with pytest.raises(InputError, match="plain vision transformer"):
        backbone.ranges([torch.zeros(1, 32, 32, 3)])


@pytest.mark.parametrize(
    ("novelty", "outside", "reason"),
    [(1, 1.5, None), (2.5, -1, None), (2.5, 1.5, UNFAMILIAR), (3.5, -9, UNFAMILIAR), (1, 2.5, OUTSIDE)],
)
def test_mild_novelty_counts_only_with_doubt(novelty, outside, reason):
    tensors = {"mean": [0, 0], "whitening": [[1], [0]], "direction": [0, 1], "bias": [0]}
    gate = Gate({name: torch.tensor(value) for name, value in tensors.items()})
    spec = GateSpec(max_novelty=2, max_outside=2, max_strangeness=3)
    assert gate.reasons(torch.tensor([[novelty, outside]]), spec) == [reason]
