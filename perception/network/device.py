"""Chooses where the network runs, and never settles for the CPU in silence."""

import logging
import warnings
from pathlib import Path

import torch

from perception.errors import InputError

log = logging.getLogger(__name__)
_DRIVER = Path("/dev/nvidiactl")
_LEAST = {"13": "an NVIDIA driver of version 580 or later, and a GPU of compute capability 7.5 (Turing) or later"}
"""By the major version of the CUDA that torch was built with."""


def choose_device(name: str | None) -> torch.device:
    """The named device, or an InputError with the cause. Without a name, a GPU if one works, and else the CPU."""
    if name:
        return _proven(name)
    if _DRIVER.exists() or torch.cuda.is_available():
        try:
            return _proven("cuda")
        except InputError as error:
            log.warning("The vision models run on the CPU. %s", error)
    return torch.device("cpu")


def describe(device: torch.device) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else str(device)


def _proven(name: str) -> torch.device:
    """A GPU that is too old still hands out memory, and fails only at its first kernel."""
    try:
        with warnings.catch_warnings(action="ignore"):  # They only say at length what the error does.
            probe = torch.ones(1, device=name)
            (probe + probe).item()
        return probe.device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(". ")
        least = name.startswith("cuda") and _LEAST.get(str(torch.version.cuda).partition(".")[0])
        needs = f" This build of torch needs {least}." if least else ""
        raise InputError(f"Cannot use the device {name!r}: {cause}.{needs}") from error
