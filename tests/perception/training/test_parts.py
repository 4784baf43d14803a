import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.datasets import IGNORE, DataFolder
from perception.errors import InputError
from perception.training.batches import mask_targets
from perception.training.corpus import Corpus
from perception.training.examples import gather
from perception.training.loop import rate_factor
from perception.training.recipe import RECIPES, load_recipe
from perception.training.views import render, warp_boxes, warp_mask


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_the_shipped_recipes_load(path):
    assert load_recipe(path.stem.upper()).pathways


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("steps = 6", "stpes = 6", "detection.stpes"),
        ("steps = 6", "steps = ", "line 14"),
        ("batch = 4", "patches = 0.5", "patches"),
    ],
)
def test_a_bad_recipe_names_the_fault(toy_recipe, tmp_path, old, new, cause):
    (tmp_path / "bad.toml").write_text(toy_recipe.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        load_recipe(str(tmp_path / "bad.toml"))


def test_the_rate_warms_up_for_five_percent_and_falls_as_a_cosine():
    assert [rate_factor(step, 200) for step in (0, 9, 105, 199)] == pytest.approx([0.1, 1, 0.5, 0], abs=1e-3)


@given(st.one_of(st.none(), st.integers(0, 2**32)))
def test_boxes_and_masks_follow_the_picture(seed):
    image, mask = np.zeros((90, 160, 3), np.uint8), np.zeros((90, 160), np.uint8)
    image[:, 20:140], image[30:50, 50:80], mask[30:50, 50:80] = (70, 30, 30), 255, 1
    view = render(image, (56, 70), seed)
    bright = view.pixels[..., 1] > view.pixels[..., 1].max() * 0.6
    warped = warp_mask(mask, view.warp, (56, 70), IGNORE) == 1
    assert (bright & warped).sum() / (bright | warped).sum() > 0.8
    [box], [visible] = warp_boxes(np.array([[50 / 160, 30 / 90, 80 / 160, 50 / 90]]), view.warp)
    assert (box[:2] + box[2:]) / 2 * (70, 56) == pytest.approx(np.argwhere(bright).mean(axis=0)[::-1] + 0.5, abs=1)
    assert visible == pytest.approx(1)


def test_a_dataset_supervises_only_what_it_outlines():
    names, groups, unknown = ["instrument", "hook", "liver"], {"instrument": ["hook"]}, np.nan
    tools_only = mask_targets(["background", "instrument"], names, groups)
    np.testing.assert_array_equal(tools_only[:2], [[0, unknown, unknown], [1, unknown, 0]])
    everything = mask_targets(["background", "hook", "liver"], names, groups)
    np.testing.assert_array_equal(everything[:3], [[0, 0, 0], [1, 1, 0], [0, 0, 1]])
    assert np.isnan(everything[IGNORE]).all()


def test_frames_without_a_label_get_the_one_that_their_instruments_suggest(toy_recipe, toy_data):
    examples = gather(Corpus(DataFolder(toy_data), ["toy"]), load_recipe(str(toy_recipe)).pathways["event"])
    unlabelled = [sample.video == "b" for sample in examples.train]
    assert examples.targets[unlabelled, 0].tolist() == [0] * 6 + [1] * 6
    assert examples.chances[unlabelled].sum() < 0.5
    assert {sample.video for sample in examples.val} == {"c"}
