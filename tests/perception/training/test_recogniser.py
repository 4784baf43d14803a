"""The recogniser, built alone and then evaluated, on two made-up procedures that differ in their stripes."""

import tomllib

import numpy as np
import PIL.Image
import pytest

from perception.datasets import DataFolder
from perception.errors import InputError
from perception.evaluation.report import render_report
from perception.evaluation.run import evaluate
from perception.local import LocalPerceiver
from perception.training.recipe import Recipe
from perception.training.run import train


@pytest.fixture(scope="module")
def procedures(tmp_path_factory):
    root, random, splits = tmp_path_factory.mktemp("procedures"), np.random.default_rng(0), ["source,video,split"]
    for name, procedure in (("own", "Lap. appendectomy"), ("other", "colectomy")):
        rows = ["image,phase"]
        for split in ("train", "val", "test"):
            (root / name / "images" / split).mkdir(parents=True)
            splits.append(f"{name},{split},{split}")
            for number in range(0, 100, 5):
                image = random.normal((150, 70, 60), 15, (64, 64, 3))
                image[:, np.arange(64) % 16 < 8] += (-90, 90, 150) if name == "own" else 0
                rows.append(f"{split}/{number}.png,early")
                PIL.Image.fromarray(image.clip(0, 255).astype(np.uint8)).save(
                    root / name / f"images/{split}/{number}.png"
                )
        (root / name / "frames.csv").write_text("\n".join(rows))
        (root / name / "dataset.toml").write_text(f'procedure = "{procedure}"')
    (root / "splits.csv").write_text("\n".join(splits))
    return root


def build(toy_recipe, data, folder, **datasets):
    recipe = Recipe(**tomllib.loads(toy_recipe.read_text()), recogniser={"data": datasets})
    return train(recipe, data, folder / "pack", work=folder / "work", only=["recogniser"])


def test_it_is_built_alone_and_evaluated(toy_recipe, procedures, tmp_path):
    manifest = build(toy_recipe, procedures, tmp_path, own={}, other={})
    assert (list(manifest.parts), manifest.training_operations) == (["recogniser"], {"own/train", "other/train"})
    outcome = evaluate(LocalPerceiver(tmp_path / "pack"), DataFolder(procedures), tasks=["procedure"])
    scores = {(result.dataset, result.metric): result.value for result in outcome.evaluation.results}
    assert scores.pop(("own", "stills recognised")) >= 70
    assert scores == dict.fromkeys(
        [("own", "operations recognised"), ("other", "operations refused"), ("other", "stills refused")], 100
    )
    assert "other: procedure" in render_report(outcome)


def test_it_needs_another_procedure_unless_that_is_optional(toy_recipe, procedures, tmp_path):
    with pytest.raises(InputError, match="no dataset 'absent'"):
        build(toy_recipe, procedures, tmp_path, own={}, absent={})
    assert build(toy_recipe, procedures, tmp_path, own={}, absent={"optional": True}).recogniser is None
