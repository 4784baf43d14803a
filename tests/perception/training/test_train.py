import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from perception.datasets import DataFolder
from perception.errors import InputError
from perception.local import LocalPerceiver
from perception.manifest import load_manifest
from perception.training import recipe as recipes
from perception.training import run
from perception.training.batches import Batches
from perception.training.checkpoint import Checkpoints
from perception.training.loop import Trainer
from perception.training.recipe import Recipe, load_recipe
from surgeye.service import Service
from surgeye.settings import Settings
from tests.contributing import ROOT, new_file


def train(recipe, data, folder, only=()):
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(str(recipe))
    return run.train(recipe, data, folder / "pack", work=folder / "work", only=only)


def changed(recipe, name, **settings):
    recipe = load_recipe(str(recipe))
    return recipe.model_copy(
        update={"pathways": recipe.pathways | {name: recipe.pathways[name].model_copy(update=settings)}}
    )


@pytest.fixture(scope="module")
def trained(toy_recipe, toy_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train(toy_recipe, toy_data, folder)
    return folder


@pytest.fixture
def picture(toy_data):
    return DataFolder(toy_data).samples("toy", "val")[-1].load_image()


def test_a_trained_pack_describes_itself_and_runs(trained, picture):
    manifest = load_manifest(trained / "pack")
    assert manifest.training_operations == {"toy/a", "toy/b"}
    assert manifest.labels["detection"][0].procedures == ("appendectomy",)
    assert manifest.labels["segmentation"][0].procedures == ()
    assert manifest.pathways["phase"].phase_model is not None
    assert len(list(trained.glob("work/*/progress.png"))) == 4
    [output] = LocalPerceiver(trained / "pack").perceive([picture], manifest.tasks)
    counts = {task: len(each.scores) for task, each in output.tasks.items()}
    assert counts == {"detection": 1, "segmentation": 1, "phase": 3, "event": 1}


def test_only_the_adapter_and_the_decoder_learn(toy_recipe, toy_data, tmp_path, monkeypatch):
    backbones, build = [], run.Backbone
    monkeypatch.setattr(run, "Backbone", lambda spec: backbones.append(build(spec)) or backbones[-1])
    manifest = train(toy_recipe, toy_data, tmp_path, ["detection"])
    before, after = load_file(manifest.backbone.weights), backbones[0].vit.state_dict()
    assert before.keys() == after.keys()
    assert all(torch.equal(before[key], after[key].cpu()) for key in before)
    stored = load_file(tmp_path / "pack" / "detection.safetensors")
    assert all(".lora_" in key or key.startswith("decoder.") for key in stored)
    assert [bool(value.any()) for key, value in stored.items() if "lora_B" in key] == [True] * 8


def test_a_stopped_run_resumes_to_the_same_weights(toy_recipe, toy_data, trained, tmp_path, monkeypatch):
    steps, batch_of = [], Batches.__getitem__

    def stopping(self, step):
        steps.append(step)
        if len(steps) == 5:
            raise KeyboardInterrupt
        return batch_of(self, step)

    monkeypatch.setattr(Batches, "__getitem__", stopping)
    with pytest.raises(KeyboardInterrupt):
        train(toy_recipe, toy_data, tmp_path, ["detection"])
    resumed = train(toy_recipe, toy_data, tmp_path, ["detection"])
    assert steps == [0, 1, 2, 3, 4, 3, 4, 5]
    assert resumed.pathways["detection"] == load_manifest(trained / "pack").pathways["detection"]


def test_smoothing_is_refitted_without_training(toy_recipe, toy_data, trained, tmp_path, monkeypatch):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    monkeypatch.delattr(Trainer, "_build")
    before, after = (
        load_manifest(trained / "pack"),
        train(changed(toy_recipe, "event", smoothing=3.0), toy_data, tmp_path),
    )
    assert after.pathways["event"].smoothing == 3.0
    assert after.pathways["event"].sha256 == before.pathways["event"].sha256
    assert after.identity != before.identity


def test_a_pack_of_format_1_is_calibrated_without_its_checkpoints(toy_recipe, toy_data, trained, tmp_path):
    pack, calibrated = shutil.copytree(trained / "pack", tmp_path / "pack"), load_manifest(trained / "pack")
    old = json.loads((pack / "manifest.json").read_text()) | {"format": 1}
    for pathway in old["pathways"].values():
        for key in ("bands", "slopes", "calibrated_on"):
            del pathway[key]
        pathway["labels"] = [{key: each[key] for key in ("name", "procedures")} for each in pathway["labels"]]
    (pack / "manifest.json").write_text(json.dumps(old))
    assert not load_manifest(pack).labels["detection"][0].can_be_absent
    again = run.train(load_recipe(str(toy_recipe)), toy_data, pack, work=tmp_path / "work", keep_weights=True)
    assert again == calibrated and not list(tmp_path.glob("work/*/*.png"))


def test_a_fold_never_saw_what_it_calibrates_on(toy_recipe, toy_data, trained, tmp_path, monkeypatch):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    fitted, fit = [], Trainer.fit

    def noting(self, start):
        fitted.append((self.name, {sample.operation for sample in self.examples.train}))
        fit(self, start)

    monkeypatch.setattr(Trainer, "fit", noting)
    before = load_manifest(trained / "pack").pathways["phase"]
    after = train(changed(toy_recipe, "phase", folds=2), toy_data, tmp_path, ["phase"]).pathways["phase"]
    assert after.sha256 == before.sha256
    assert set(after.calibrated_on) == {*before.calibrated_on, "toy/a", "toy/b"}
    assert fitted[1:] == [(name, {kept}) for kept in ("toy/b", "toy/a") for name in ("detection", "phase")]


def extension(pack, **pathway):
    settings = {"task": "event", "decoder": "labels", "data": {"toy": {}}, "steps": 2, "learning_rate": 1e-3}
    return Recipe(name="more", licence="", extends=str(pack), pathways={"smoke": settings | pathway})


def test_adding_a_label_retrains_nothing_else(toy_data, trained, tmp_path, picture):
    manifest = train(extension(trained / "pack", labels=["smoke"]), toy_data, tmp_path)
    assert [label.name for label in manifest.labels["event"]] == ["clipping", "smoke"]
    for path in trained.glob("pack/*.safetensors"):
        assert (tmp_path / "pack" / path.name).read_bytes() == path.read_bytes()
    old, new = (
        LocalPerceiver(each / "pack").perceive([picture], ["event"])[0].tasks["event"] for each in (trained, tmp_path)
    )
    assert new.scores[:-1] == old.scores


def test_a_task_is_one_recipe(toy_data, trained, tmp_path, monkeypatch):
    path, text = new_file("Add a task")
    assert ROOT / Path(path).parent == recipes.RECIPES
    monkeypatch.setattr(recipes, "RECIPES", tmp_path)
    smaller = text.replace('extends = "starter"', f"extends = '{trained / 'pack'}'").replace("steps = 300", "steps = 2")
    (tmp_path / Path(path).name).write_text(smaller)
    videos = shutil.copytree(toy_data / "toy", tmp_path / "data" / "my-videos")
    (videos / "frames.csv").write_text((videos / "frames.csv").read_text().replace("event:smoke", "lens:fog"))
    (tmp_path / "data" / "splits.csv").write_text((toy_data / "splits.csv").read_text().replace("toy", "my-videos"))
    train("lens", tmp_path / "data", tmp_path)
    with Service(Settings(pack=tmp_path / "pack").with_store(tmp_path / "home")) as service:
        answer = service.query_about(videos / "images/a/7.png", "duration(fog)", procedure="appendectomy")
        assert [span.task for span in service.timeline(answer.case_id).coverage()] == ["lens"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"labels": ["clipping"]}, "same label twice"),
        ({"labels": ["smoke", "fire"]}, "labels 'fire'"),
        ({"task": "steps"}, "No train frame of toy has labels for steps"),
        ({"data": {"cholec80": {}}}, "no dataset 'cholec80'"),
        ({"labels": ["smoke"], "start_from": "triplet"}, "Train it first"),
    ],
)
def test_a_recipe_that_does_not_fit_says_why(toy_data, trained, tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        train(extension(trained / "pack", **settings), toy_data, tmp_path)


def test_a_damaged_or_newer_pack_is_refused(trained, tmp_path, picture):
    pack = shutil.copytree(trained / "pack", tmp_path / "pack")
    shutil.copy(pack / "phase.safetensors", pack / "event.safetensors")
    with pytest.raises(InputError, match=r"event\.safetensors is damaged"):
        LocalPerceiver(pack).perceive([picture], ["event"])
    (pack / "manifest.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(InputError, match="newer SurgEye"):
        LocalPerceiver(pack)
    with pytest.raises(InputError, match="not a pack"):
        LocalPerceiver(tmp_path)


def test_the_command_trains_in_two_processes(toy_recipe, toy_data, trained, tmp_path):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    command = [
        "-m",
        "surgeye",
        "train",
        toy_recipe,
        "--data",
        toy_data,
        "--out",
        tmp_path / "pack",
        "--only",
        "detection,phase",
    ]
    done = subprocess.run([*launch, *command], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert load_manifest(tmp_path / "pack").tasks == ["detection", "phase"]
    [alone], [together] = trained.glob("work/detection-*"), tmp_path.glob("pack.work/detection-*")
    assert not np.allclose(Checkpoints(together).history().losses, Checkpoints(alone).history().losses)
