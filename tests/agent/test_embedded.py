"""The embedded engine's parts. tests/surgeye/test_real_models.py runs the real model."""

import json
import re

import numpy as np
import pytest
import torch
from transformers import LlamaConfig, LlamaForCausalLM

from agent import notation
from agent.engines.embedded.convert import GRAPH_FILE, convert
from agent.engines.embedded.engine import examples
from agent.engines.embedded.runtime import Runtime
from skills.bank import BANK

PLANS = [plan.split(" = ")[0] for plan in re.findall(r"^A: (.*)$", examples(), re.MULTILINE)]


def test_every_worked_example_is_a_valid_plan_in_the_current_notation():
    for plan in PLANS:
        calls = notation.parse(plan)
        assert notation.render(calls) == plan
        for call in calls:
            BANK[call.skill].arguments.model_validate(call.arguments)
    assert {call.skill for plan in PLANS for call in notation.parse(plan)} == set(BANK)


def test_a_plan_is_whole_when_its_outer_bracket_closes():
    assert notation.is_whole('time: first("a)")')
    assert not notation.is_whole('label: phase(at=first("a")')
    assert notation.repeats_itself('label: phase(at="1", at=')
    assert not notation.repeats_itself('duration: difference(first("a"), last("a"))')


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A small random Llama, and the folder of its conversion."""
    folder = tmp_path_factory.mktemp("llama")
    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=200, tie_word_embeddings=True, max_position_embeddings=8192, initializer_range=0.1, **sizes
    )
    model = LlamaForCausalLM(config).eval()
    model.save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps(config.to_dict() | config.rope_parameters))
    convert(folder, folder)
    return model, folder


def test_the_converted_graph_matches_transformers_with_a_reused_and_a_stored_cache(tiny):
    model, folder = tiny
    tokens = np.random.default_rng(0).integers(0, 200, 150).tolist()
    with torch.no_grad():
        expected = model(torch.tensor([tokens])).logits[0, -1].numpy()

    first, second = Runtime(folder / GRAPH_FILE, 1), Runtime(folder / GRAPH_FILE, 1)
    first.logits([*tokens[:140], 1, 2, 3])
    first.save(folder / "cache.safetensors")
    second.load(folder / "cache.safetensors")
    assert second.cached(tokens) == 140
    for runtime in (first, second):
        assert np.corrcoef(runtime.logits(tokens), expected)[0, 1] > 0.995
