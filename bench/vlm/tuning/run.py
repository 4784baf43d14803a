"""One tuning run, through transformers' Trainer."""

import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

import torch
from transformers import Trainer, TrainingArguments, set_seed
from transformers.trainer_utils import get_last_checkpoint

from bench.vlm.data.build import FILE
from bench.vlm.models.card import FILE as CARD
from bench.vlm.models.card import Card
from bench.vlm.models.loading import has_bfloat16, load
from bench.vlm.tuning.batches import Collator, Conversations
from bench.vlm.tuning.modes import prepare
from bench.vlm.tuning.recipe import Recipe
from perception.errors import InputError

_UNFINISHED = "unfinished"


def tune(recipe: Recipe, data: Path, out: Path) -> Card:
    """Write a whole checkpoint, with any adapters merged, that transformers and vLLM load as it is.

    A run that was stopped carries on from its last save.
    """
    conversations = Conversations(data / FILE if data.is_dir() else data)
    work = _claim(out, recipe)
    arguments = _arguments(recipe, work)
    set_seed(arguments.seed)
    model, processor = load(recipe.model, **recipe.processor)
    dtype = model.dtype
    model = prepare(model, recipe)
    trained = sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)
    work.mkdir(parents=True, exist_ok=True)
    (work / "recipe.json").write_text(recipe.model_dump_json(), encoding="utf-8")

    collate = Collator(processor, conversations.path.parent)
    trainer = Trainer(model=model, args=arguments, train_dataset=conversations, data_collator=collate)
    with redirect_stdout(sys.stderr):
        result = trainer.train(resume_from_checkpoint=get_last_checkpoint(work))

    earlier = Card.read(Path(recipe.model))
    card = Card(
        base=recipe.model,
        mode=recipe.mode,
        steps=result.global_step,
        loss=next((log["loss"] for log in reversed(trainer.state.log_history) if "loss" in log), result.training_loss),
        trained_parameters=trained,
        training_operations=sorted(conversations.operations.union(earlier.training_operations if earlier else ())),
    )
    if trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled:
        trainer.save_model(out)  # Only the Trainer can gather weights that are spread over GPUs.
    elif trainer.is_world_process_zero():
        (model.merge_and_unload() if recipe.mode == "lora" else model).to(dtype).save_pretrained(out)
    if trainer.is_world_process_zero():
        processor.save_pretrained(out)
        card.write(out)
        shutil.rmtree(work)
        # safetensors makes its files private, whatever the umask, and a model server runs as another user.
        for weights in out.glob("*.safetensors"):
            shutil.copymode(out / CARD, weights)
    return card


def _claim(out: Path, recipe: Recipe) -> Path:
    """The folder for saves along the way."""
    work = out / _UNFINISHED
    if out.exists() and not work.is_dir() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Name a new folder.")
    has_save = work.is_dir() and get_last_checkpoint(work)
    if has_save and (work / "recipe.json").read_text(encoding="utf-8") != recipe.model_dump_json():
        raise InputError(f"{out} holds an unfinished run of other settings. Name a new folder, or delete that one.")
    return work


def _arguments(recipe: Recipe, work: Path) -> TrainingArguments:
    defaults = {
        "learning_rate": recipe.learning_rate,
        "bf16": has_bfloat16(),
        "use_cpu": not torch.cuda.is_available(),
        "save_total_limit": 1,
        "report_to": "none",
    }
    try:
        return TrainingArguments(str(work), remove_unused_columns=False, **defaults | recipe.trainer)
    except (TypeError, ValueError) as error:
        raise InputError(f"The recipe's [trainer] table is wrong: {error}.") from error
