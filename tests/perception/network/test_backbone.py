import pytest
import torch

from perception.errors import InputError
from perception.manifest import BackboneSpec, LabelSpec, Pathway
from perception.network.backbone import Backbone, Branch, normalise
from perception.network.pathway import PathwayNetwork
from perception.training.recipe import load_recipe

SMALL_V3 = BackboneSpec(model="vit_small_patch16_dinov3", weights=None, size=(48, 64), branch_at=8)


def pictures(size, count=1):
    return torch.randint(0, 256, (count, *size, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def trained(backbone):
    branch = Branch(backbone, rank=4)
    for name, parameter in branch.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.05)
    return branch


@torch.no_grad()
def test_dinov2_matches_the_transformers_model():
    from transformers import AutoModel

    spec = load_recipe("starter-draft").backbone
    backbone, pixels = Backbone(spec), pictures(spec.size)
    features = Branch(backbone, rank=4)(backbone(pixels))
    expected = AutoModel.from_pretrained(spec.weights)(normalise(pixels)).last_hidden_state
    torch.testing.assert_close(features.summary, expected[:, 0], atol=2e-3, rtol=1e-3)
    torch.testing.assert_close(features.late, expected[:, 1:], atol=2e-3, rtol=1e-3)


@torch.no_grad()
@pytest.mark.parametrize("branch_at", [0, 8])
def test_trunk_and_branch_together_are_timms_dinov3(branch_at):
    backbone, pixels = Backbone(SMALL_V3.model_copy(update={"branch_at": branch_at})), pictures(SMALL_V3.size)
    expected = backbone.vit.forward_features(normalise(pixels))[:, 5:]
    torch.testing.assert_close(Branch(backbone, rank=4)(backbone(pixels)).late, expected)


@torch.no_grad()
def test_branches_share_the_weights_and_merging_one_changes_nothing():
    backbone = Backbone(SMALL_V3)
    first, second, tokens = trained(backbone), trained(backbone), backbone(pictures(SMALL_V3.size))
    assert first.blocks[0].mlp.fc1.base_layer.weight is backbone.vit.blocks[8].mlp.fc1.weight
    before = [branch(tokens).late for branch in (first, second)]
    assert not torch.allclose(*before, atol=1e-2)
    first.merge()
    torch.testing.assert_close(first(tokens).late, before[0], atol=1e-4, rtol=1e-4)
    assert torch.equal(second(tokens).late, before[1])


@torch.no_grad()
def test_a_patch_keeps_its_position_when_patches_are_picked():
    backbone = Backbone(SMALL_V3)
    branch, tokens, order = trained(backbone), backbone(pictures(SMALL_V3.size)), torch.randperm(12)
    torch.testing.assert_close(branch(tokens, order).late, branch(tokens).late[:, order], atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_the_paper_recipe_builds_dinov3_large_with_adapters_in_every_block():
    recipe = load_recipe("paper")
    backbone, pixels = Backbone(recipe.backbone.model_copy(update={"weights": None})), pictures((384, 384))
    labels, shapes, features = [LabelSpec(name="a"), LabelSpec(name="b")], {}, None
    for each in recipe.pathways.values():
        pathway = Pathway(task=each.task, decoder=each.decoder, labels=labels, rank=each.rank, width=each.width)
        network = PathwayNetwork(backbone, pathway).eval()
        assert sum("lora_A" in key for key in network.learned()) == 24 * 4
        features = features or network.branch(backbone(pixels))  # One pass of this size is enough.
        shapes |= {key: tuple(value.shape) for key, value in network.decoder(features, pixels).items()}
    assert features.late.shape == (1, 24 * 24, 1024)
    assert features.late.isfinite().all()
    assert (shapes["masks"], shapes["scores"], shapes["labels"]) == ((1, 2, 96, 96), (1, 2, 24 * 24), (1, 2))


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"model": "vit_nonesuch"}, "no model"), ({"size": (50, 64)}, "multiple of 16"), ({"branch_at": 12}, "below 12")],
)
def test_an_impossible_backbone_is_explained(change, cause):
    with pytest.raises(InputError, match=cause):
        Backbone(SMALL_V3.model_copy(update=change))
