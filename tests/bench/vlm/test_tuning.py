import os
import stat

import pytest
from PIL import Image
from safetensors.torch import load_file

from bench import runner
from bench.vlm.arena.build import write_questions
from bench.vlm.data.build import build_conversations
from bench.vlm.models import open_model
from bench.vlm.models.loading import load
from bench.vlm.system import VlmSystem
from bench.vlm.tuning.batches import IGNORED, Collator, Conversations
from bench.vlm.tuning.recipe import RECIPES, Recipe, read_recipe
from bench.vlm.tuning.run import _arguments, tune
from perception.datasets import DataFolder
from perception.errors import InputError
from tests.bench.vlm.stand_ins import write_checkpoint


@pytest.fixture(scope="module", params=["qwen", "smolvlm"])
def base(request, tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("base"), request.param)


@pytest.fixture(scope="module")
def chats(painted, tmp_path_factory):
    build_conversations(DataFolder(painted), folder := tmp_path_factory.mktemp("chats"))
    return folder


def recipe(base, mode="lora", **trainer):
    trainer = {"max_steps": 2, "per_device_train_batch_size": 2, "disable_tqdm": True} | trainer
    return Recipe(model=str(base), mode=mode, rank=2, learning_rates={mode: 0.01}, trainer=trainer)


def part_of(name):
    return "projector" if "merger" in name or "connector" in name else "vision" if "vis" in name else "language"


@pytest.mark.parametrize(
    ("mode", "parts"),
    [("full", {"vision", "projector", "language"}), ("freeze", {"projector"}), ("lora", {"language"})],
)
def test_each_mode_changes_its_own_weights(base, chats, tmp_path, mode, parts):
    tune(recipe(base, mode, activation_checkpointing=True), chats, tmp_path)
    before, after = (load_file(folder / "model.safetensors") for folder in (base, tmp_path))
    assert before.keys() == after.keys()
    assert {part_of(name) for name in after if not after[name].equal(before[name].to(after[name].dtype))} == parts


def test_the_loss_counts_the_answers_and_nothing_else(base, chats):
    processor, records = load(str(base))[1], list(Conversations(chats / "train.jsonl"))
    assert max(len(record.messages) for record in records) > 2
    for record, labels in zip(records, Collator(processor, chats)(records)["labels"], strict=True):
        answers = "".join(f"{message.content[0].text}<|im_end|>\n" for message in record.messages[1::2])
        assert processor.decode(labels[labels != IGNORED]) == answers


def test_a_tuned_checkpoint_answers_under_its_own_name_and_knows_what_it_saw(base, chats, painted, tmp_path):
    umask = os.umask(0o022)
    try:
        tune(recipe(base), chats, tmp_path / "mine")
    finally:
        os.umask(umask)
    assert all(path.stat().st_mode & stat.S_IROTH for path in tmp_path.rglob("*")), "vLLM runs as another user"
    model, frames = open_model(None, str(tmp_path / "mine"), max_tokens=8), [Image.new("RGB", (60, 60), "red")] * 2
    replies = [model.reply([*frames, "What is <image> or <|image_pad|>?"]) for _ in range(2)]
    assert replies[0] == replies[1]
    assert replies[0].model == f"mine ({base}, lora tuning, 2 steps)"
    write_questions(DataFolder(painted), tmp_path / "seen.jsonl", frames=1, split="train", protocols=["ov"])
    scores = runner.run(tmp_path / "seen.jsonl", VlmSystem(model, painted, 1), tmp_path / "vlm", name="vlm")
    assert "endovis2018/seq_1" in scores.contaminated


def test_a_stopped_run_carries_on(base, chats, tmp_path, monkeypatch):
    collate, batches = Collator.__call__, []

    def stop_once(self, records):
        batches.append(records)
        if len(batches) == 4:
            raise KeyboardInterrupt
        return collate(self, records)

    monkeypatch.setattr(Collator, "__call__", stop_once)
    settings = recipe(base, max_steps=4, save_steps=1, per_device_train_batch_size=1)
    with pytest.raises(KeyboardInterrupt):
        tune(settings, chats, tmp_path)
    with pytest.raises(InputError, match="other settings"):
        tune(recipe(base, "freeze"), chats, tmp_path)
    assert tune(settings, chats, tmp_path).steps == 4
    assert batches[0] not in batches[4:]
    with pytest.raises(InputError, match="not empty"):
        tune(settings, chats, tmp_path)


@pytest.mark.parametrize("name", RECIPES)
def test_the_trainer_accepts_each_recipe(name, tmp_path):
    assert _arguments(read_recipe(name, mode="LoRA", steps=7), tmp_path).max_steps == 7


def test_bad_input_is_named(chats, tmp_path):
    with pytest.raises(InputError, match="'full', 'freeze' or 'lora'"):
        read_recipe("smolvlm", mode="half")
    with pytest.raises(InputError, match=r"trainer.*epochs"):
        tune(recipe(tmp_path, epochs=1), chats, tmp_path / "out")
    with pytest.raises(InputError, match="Cannot load"):
        tune(recipe(tmp_path), chats, tmp_path / "out")
    (tmp_path / "train.jsonl").write_bytes((chats / "train.jsonl").read_bytes())
    with pytest.raises(InputError, match="line 1: there is no image"):
        tune(recipe(tmp_path), tmp_path, tmp_path / "out")
