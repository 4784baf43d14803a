import pytest
import torch

from perception.errors import InputError
from perception.network.device import choose_device, describe

TOO_OLD = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def old_gpu(monkeypatch):
    """Like a GPU that torch lists, and has no kernels for."""

    def ones(*size, device):
        raise RuntimeError(f"{TOO_OLD}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch, "ones", ones)


def test_a_gpu_that_was_asked_for_and_fails_names_the_cause_and_what_is_needed(old_gpu):
    with pytest.raises(InputError, match=f"{TOO_OLD}.*version 580.*capability 7.5"):
        choose_device("cuda")


def test_the_default_says_why_it_passed_over_a_gpu(old_gpu, caplog):
    assert describe(choose_device(None)) == "cpu"
    assert "run on the CPU" in caplog.text and TOO_OLD in caplog.text
