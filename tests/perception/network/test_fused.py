"""What a GPU runs, as far as a CPU can check it. With a GPU, the real CUDA graphs are used."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from perception.manifest import STARTER, BackboneSpec, load_manifest
from perception.network import graphs
from perception.network.backbone import has_fast_bf16
from perception.network.model import Model

DINOV3 = BackboneSpec(model="vit_small_patch16_dinov3", weights=None, size=(48, 64), branch_at=7)
FRAMES = list(np.random.default_rng(0).integers(0, 256, (3, 12, 16, 3), np.uint8).repeat(8, 1).repeat(8, 2))


class NoTransfers(TorchDispatchMode):
    """Refuses what breaks a CUDA capture: reading a value, and making a tensor on the host."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.overloadpacket.__name__
        assert name not in {"_local_scalar_dense", "item", "is_nonzero", "nonzero", "lift_fresh", "arange"}, name
        return operation(*args, **(kwargs or {}))


@pytest.fixture
def recordings(monkeypatch):
    """Like a CUDA graph, the stand-in writes every replay into the tensors that it first gave."""
    made, real = [], graphs.record

    def record(function, device):
        made.append(function)
        if device.type == "cuda":
            return real(function, device)
        function()
        with NoTransfers():
            outputs = function()
        return outputs, lambda: torch._foreach_copy_(tree_leaves(outputs), tree_leaves(function()))

    monkeypatch.setattr(graphs, "record", record)
    return made


def untrained(fused):
    starter = load_manifest()
    pathways = {
        name: pathway.model_copy(update={"rank": 2 + index})
        for index, (name, pathway) in enumerate(starter.pathways.items())
    }
    model = Model(None, starter.model_copy(update={"backbone": DINOV3, "pathways": pathways}), None, fused)
    torch.manual_seed(0)
    for name in pathways:
        model.load(name)
        for key, parameter in model.pathways[name].named_parameters():
            if "lora_B" in key:
                torch.nn.init.normal_(parameter, std=0.2)
    return model


def scores(outputs):
    return np.array([np.concatenate([task.scores for task in output.tasks.values()]) for output in outputs])


@pytest.mark.parametrize("tasks", [["phase", "triplet", "detection", "event"], ["event", "phase"]])
def test_stacked_branches_give_what_separate_ones_do(tasks):
    fused, plain = untrained(True), untrained(False)
    close = 0.03 if has_fast_bf16(fused.device) else 2e-4
    np.testing.assert_allclose(scores(fused.perceive(FRAMES, tasks)), scores(plain.perceive(FRAMES, tasks)), atol=close)
    assert (len(fused._stacks), len(plain._stacks)) == (1, 0)


def test_single_frames_replay_one_recording_whatever_the_thread(recordings):
    model = untrained(True)
    tasks = model.manifest.tasks
    with ThreadPoolExecutor(3) as pool:
        replayed = scores(pool.map(lambda frame: model.perceive([frame], tasks)[0], FRAMES))
    assert len(recordings) == 2  # The trunk, and the branches.
    assert len(np.unique(replayed, axis=0)) == len(FRAMES)
    np.testing.assert_allclose(replayed, scores(model.perceive(FRAMES, tasks)), atol=0.03)


def test_the_starter_and_its_gate_can_be_recorded(recordings):
    manifest = load_manifest()
    gate = manifest.gate.model_copy(update={"max_novelty": np.inf, "max_outside": np.inf})
    model = Model(STARTER, manifest.model_copy(update={"gate": gate}), None, fused=True)
    for name in manifest.pathways:
        model.load(name)
    (output,) = model.perceive(FRAMES[:1], manifest.tasks)
    assert set(output.tasks) == set(manifest.tasks)
    assert len(recordings) == 2


def test_a_replay_leaves_earlier_results_alone(recordings):
    runner, device = graphs.Graphs(), "cuda" if torch.cuda.is_available() else "cpu"
    results = [runner.run("double", lambda x: {"y": 2 * x}, torch.full([1], x, device=device)) for x in (1, 2)]
    assert [result["y"].item() for result in results] == [2, 4]
