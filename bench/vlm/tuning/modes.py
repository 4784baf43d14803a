"""The paper's three ways to tune, as the parameters that each trains."""

from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from bench.vlm.tuning.recipe import Recipe
from perception.errors import InputError

_PROJECTORS = {"merger", "connector", "multi_modal_projector"}
"""What Qwen-VL, SmolVLM and the LLaVA family call the layers between the vision tower and the language model."""


def prepare(model: Any, recipe: Recipe) -> Any:
    """`full` trains everything, `freeze` only the projector, and `lora` adapters on the language model."""
    if recipe.mode == "lora":
        inside = set(model.get_decoder().modules())
        layers = [name for name, layer in model.named_modules() if layer in inside and type(layer) is torch.nn.Linear]
        model = get_peft_model(model, LoraConfig(r=recipe.rank, lora_alpha=2 * recipe.rank, target_modules=layers))
    else:
        for name, parameter in model.named_parameters():
            parameter.requires_grad = recipe.mode == "full" or not _PROJECTORS.isdisjoint(name.split("."))
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if not trained:
        raise InputError(f"{recipe.model} has no projector under a known name, so it cannot be freeze-tuned.")
    for parameter in trained:
        parameter.data = parameter.data.float()  # bfloat16 would round small updates away.
    return model
