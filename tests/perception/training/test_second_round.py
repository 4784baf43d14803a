"""A recipe that goes on from another: pasting, a quantised trunk, and pathways that rest on others."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file

from perception.datasets import DataFolder
from perception.errors import InputError
from perception.local import LocalPerceiver
from perception.manifest import LabelSpec, Pathway, load_manifest
from perception.network.backbone import Geometry
from perception.network.labels import RestingDecoder
from perception.pack import read_weights
from perception.training import run
from perception.training.batches import Batches
from perception.training.corpus import Corpus
from perception.training.examples import gather
from perception.training.recipe import Recipe, load_recipe
from perception.training.trunk import Camera


def second(first, **changes):
    own = load_recipe(str(first)).pathways
    pathways = {
        "detection": own["detection"].model_copy(update={"start_from": "detection", "pasting": 0.5, "steps": 3}),
        "event": own["event"].model_copy(
            update={"rests_on": ("detection", "segmentation"), "needs": {"clipping": ["clipper"]}}
        ),
    }
    keys = {"name": "second", "licence": "", "extends": str(first), "quantise": True, "labels_from": ["toy"]}
    return Recipe(**keys | {"pathways": pathways} | changes)


@pytest.fixture(scope="module")
def trained(toy_recipe, toy_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("second")
    run.train(second(toy_recipe), toy_data, folder / "pack", work=folder / "work")
    return folder


def test_it_goes_on_from_the_first_round_and_keeps_the_rest(trained):
    packs = trained / "work" / "first-round", trained / "pack"
    before, after = (load_manifest(each).pathways for each in packs)
    assert after["phase"] == before["phase"]
    old, new = (read_weights(pack, "detection", load_manifest(pack).pathways["detection"].sha256) for pack in packs)
    moved = max((new[key] - old[key]).abs().max() for key in old if ".lora_" in key or key.endswith("conv.weight"))
    assert 0 < moved < 0.02
    assert {key.split(".")[2] for key in read_weights(packs[1], "event", after["event"].sha256) if "lora" in key} == {
        "5"
    }


def test_a_resting_task_gives_the_same_alone_and_without_skipping(trained, toy_data):
    pictures = [sample.load_image() for sample in DataFolder(toy_data).samples("toy", "val")[4:8]]
    perceiver = LocalPerceiver(trained / "pack")
    model = perceiver.load(["event"])
    model.gate, alone = None, []
    for model.skips in (True, False):
        alone.append([output.tasks["event"].scores for output in perceiver.perceive(pictures, ["event"])])
    together = [output.tasks["event"].scores for output in perceiver.perceive(pictures, perceiver.manifest.tasks)]
    np.testing.assert_allclose(alone, [together] * 2, atol=0.01)


def test_retaining_half_gives_the_average_of_the_rounds(toy_recipe, toy_data, trained, tmp_path):
    recipe = second(toy_recipe)
    recipe.pathways["detection"] = recipe.pathways["detection"].model_copy(update={"retain": 0.5})
    run.train(recipe, toy_data, tmp_path, work=trained / "work")
    packs = trained / "work" / "first-round", trained / "pack", tmp_path
    old, new, both = (load_file(pack / "detection.safetensors")["decoder.presence.weight"] for pack in packs)
    assert not torch.equal(old, new) and torch.allclose(both, (old + new) / 2, atol=2e-4)


def test_repeating_it_changes_nothing(toy_recipe, toy_data, trained):
    before = load_manifest(trained / "pack")
    assert (
        run.train(second(toy_recipe), toy_data, trained / "pack", work=trained / "work", only=["detection"]) == before
    )


def test_what_rests_on_a_pathway_is_not_left_on_other_weights(toy_recipe, toy_data, trained, tmp_path):
    only_detection = {"detection": second(toy_recipe).pathways["detection"]}
    recipe = second(toy_recipe, extends=str(trained / "pack"), pathways=only_detection)
    with pytest.raises(InputError, match="event rests on detection"):
        run.train(recipe, toy_data, tmp_path / "pack", work=tmp_path / "work")


def test_a_pathway_of_rank_0_reads_only_the_scores_that_it_needs(toy_recipe, toy_data, trained, tmp_path):
    recipe = second(toy_recipe)
    recipe.pathways["event"] = recipe.pathways["event"].model_copy(update={"rank": 0, "start_from": None})
    pathway = run.train(recipe, toy_data, tmp_path, work=trained / "work").pathways["event"]
    weights = read_weights(tmp_path, "event", pathway.sha256)
    assert weights.keys() == {"decoder.context", "decoder.prior"}
    learnt = weights["decoder.context"][pathway.names.index("clipping")].nonzero().flatten()
    assert {pathway.auxiliary[column][1] for column in learnt} == {"clipper"}
    [output] = LocalPerceiver(tmp_path).perceive(
        [DataFolder(toy_data).samples("toy", "val")[4].load_image()], ["event"]
    )
    assert len(output.tasks["event"].scores) == len(pathway.labels)


def test_an_operation_to_validate_on_is_not_trained_on(toy_data):
    corpus = Corpus(DataFolder(toy_data), [], ["toy/b"])
    splits = [{sample.operation for sample in corpus.frames(["toy"], split)} for split in ("train", "val")]
    assert splits == [{"toy/a"}, {"toy/b", "toy/c"}]


@given(st.floats(-12, 12), st.floats(-12, 12), st.floats(-20, 20))
def test_a_label_is_no_likelier_than_what_it_needs(hook, bipolar, own):
    labels = [LabelSpec(name="coagulation", needs=("hook", "bipolar"))]
    under = [("detection", name) for name in ("hook", "bipolar", "grasper")]
    pathway = Pathway(task="event", decoder="labels", labels=labels, auxiliary=under, rests_on=("a",), rank=1, width=16)
    decoder = RestingDecoder(pathway, Geometry((8, 8), (1, 1), 4, 1))
    logit = decoder.given_beliefs({"labels": torch.tensor([[own]])}, torch.tensor([[hook, bipolar, 9.0]]))["labels"]
    assert logit.isfinite() and logit.sigmoid() <= torch.tensor(max(hook, bipolar)).sigmoid() + 1e-5


@settings(max_examples=4)
@given(st.integers(0, 99))
@pytest.mark.parametrize("name", ["detection", "segmentation"])
def test_pasted_pieces_take_their_labels_with_them(toy_recipe, toy_data, name, seed):
    """The made-up instrument is white, and the hosts have none."""
    recipe = load_recipe(str(toy_recipe)).pathways[name].model_copy(update={"pasting": 1.0})
    examples = gather(Corpus(DataFolder(toy_data), []), recipe)
    batches = Batches(examples, recipe, Camera((128, 128), None), True, seed, 0, 1)
    batches.draws[..., 0] = next(index for index, sample in enumerate(examples.train) if not sample.boxes)
    targets, batch = examples.targets.copy(), batches[0]
    shapes = []
    for index, shot in enumerate(batch.shots):
        green = shot.pixels[..., 1].float()
        if batch.masks is None:
            assert batch.targets[index, 0] == bool(len(batch.boxes[index]))
            centres = (batch.boxes[index][:, 1:3] + batch.boxes[index][:, 3:]) * 64
            shapes += [green[int(y), int(x)] > green.quantile(0.3) for x, y in centres]
        elif (inside := batch.masks[index, 0] == 1).any():
            shapes.append(green[2::4, 2::4][inside].median() > green[2::4, 2::4][~inside].median())
    assert shapes and all(shapes)
    np.testing.assert_array_equal(examples.targets, targets)
