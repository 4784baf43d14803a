"""A training run's state on disk, as safetensors and JSON, from which a killed run carries on."""

from collections import defaultdict
from pathlib import Path

import torch
from pydantic import BaseModel, ConfigDict
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from perception.pack import write_whole


class Validation(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    step: int
    scores: dict[str, float]
    mean: float


class History(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    losses: list[float] = []
    """One for each step that is done."""
    validations: list[Validation] = []


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._last, self._best = folder / "last.safetensors", folder / "best.safetensors"

    def history(self) -> History:
        return History.model_validate_json(_note(self._last)) if self._last.exists() else History()

    def save_last(self, learned: dict[str, Tensor], optimizer: torch.optim.Optimizer, history: History) -> None:
        state = optimizer.state_dict()["state"]
        moments = {f"adam/{index}/{key}": value for index, each in state.items() for key, value in each.items()}
        _save(self._last, learned | moments, history)

    def load_last(self, optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
        """Restore the optimizer, and return the network's tensors."""
        tensors = load_file(self._last)
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for name in [name for name in tensors if name.startswith("adam/")]:
            _, index, key = name.split("/")
            state[int(index)][key] = tensors.pop(name)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(state)})
        return tensors

    def save_best(self, learned: dict[str, Tensor], validation: Validation) -> None:
        _save(self._best, learned, validation)

    def load_best(self) -> dict[str, Tensor]:
        return load_file(self._best)

    def plot(self, history: History) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(10, 3.6), layout="constrained")
        loss, held_out = figure.subplots(1, 2, sharex=True)
        window = max(1, len(history.losses) // 40)
        loss.plot(history.losses, color="0.85", linewidth=0.6)
        averages = torch.tensor(history.losses).unfold(0, window, 1).mean(dim=1)
        loss.plot(range(window // 2, window // 2 + len(averages)), averages)
        loss.set(title="Training loss", xlabel="step", yscale="log")
        steps = [each.step for each in history.validations]
        for name in history.validations[0].scores:
            held_out.plot(steps, [100 * each.scores[name] for each in history.validations], marker="o", label=name)
        held_out.set(title="Validation", xlabel="step", ylabel="percent")
        held_out.legend()
        figure.savefig(self.folder / "progress.png", dpi=110)


def _save(path: Path, tensors: dict[str, Tensor], note: BaseModel) -> None:
    stored = {key: value.detach().cpu().contiguous() for key, value in tensors.items()}
    write_whole(path, save(stored, {"note": note.model_dump_json()}))


def _note(path: Path) -> str:
    with safe_open(path, "pt") as file:
        return file.metadata()["note"]
