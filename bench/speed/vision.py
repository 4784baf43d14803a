"""How fast a pack perceives, beside the paper's layout and a bare backbone."""

import math
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import torch

from bench.speed.footage import made_up_recording
from bench.speed.report import Measure
from perception.frames import perceive_recording
from perception.manifest import STARTER, BackboneSpec, Manifest, load_manifest
from perception.media import Recording
from perception.network.backbone import Backbone, autocast, has_fast_bf16
from perception.network.model import Model
from perception.training.recipe import load_recipe

_REPEATS = 3
_SIZES = ((854, 480), (1920, 1080))
_REFERENCE = BackboneSpec(model="vit_small_patch14_dinov2", weights=None, size=(224, 224), branch_at=0)
"""A yardstick that lets figures from different machines be compared."""


def load_model(pack: str | Path | None, device: str | None, branch_at: int | None) -> Model:
    """A pack's folder, the starter, or `paper`. `paper`, and any change of `branch_at`, mean untrained weights."""
    folder = None if pack == "paper" else Path(pack or STARTER)
    manifest = load_manifest(folder)
    if folder is None:
        recipe = load_recipe("paper")
        assert recipe.backbone is not None
        own = _unshared(manifest).pathways
        sizes = {name: each.model_dump(include={"rank", "width"}) for name, each in recipe.pathways.items()}
        pathways = {name: own[name].model_copy(update=size) for name, size in sizes.items() if name in own}
        manifest = manifest.model_copy(update={"name": "paper", "backbone": recipe.backbone, "pathways": pathways})
    if folder is None or branch_at is not None:
        return _untrained(manifest, device, manifest.backbone.branch_at if branch_at is None else branch_at)
    if manifest.gate:  # It still runs, but passes the made-up footage.
        gate = manifest.gate.model_copy(update={"max_novelty": math.inf, "max_outside": math.inf})
        manifest = manifest.model_copy(update={"gate": gate})
    return _loaded(Model(folder, manifest, device))


def hardware(device: torch.device) -> str:
    cpu = f"{platform.machine()} {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else cpu
    return f"{name}, {'bf16' if has_fast_bf16(device) else 'fp32'}, torch {torch.__version__}"


class VisionTimer:
    def __init__(self, model: Model, frames: int, scratch: Path) -> None:
        self.model, self.tasks = model, model.manifest.tasks
        self.recordings = {height: made_up_recording(scratch, width, height, frames) for width, height in _SIZES}
        self.images = [each.image for each in self.recordings[480].pictures() if each.image is not None]

    def pack(self) -> Iterator[Measure]:
        perceive = partial(self.model.perceive, self.images)
        yield self._rate("all_tasks", "All tasks", partial(perceive, self.tasks))
        for task in self.tasks:
            yield self._rate(task, f"  {task} alone", partial(perceive, [task]))
        latency = _seconds(partial(self.model.perceive, self.images[:1], self.tasks))
        yield Measure(name="one_frame", what="One frame, all tasks", value=round(1000 * latency, 1), unit="ms")
        for height, recording in self.recordings.items():
            what = f"{height}p at 25 fps, sampled at 1 fps, from the file to findings"
            yield self._rate(f"end_to_end_{height}p", what, partial(self._analyse, recording))
            yield self._rate(f"decoding_{height}p", "  decoding alone", partial(_decode, recording))

    def baselines(self) -> Iterator[Measure]:
        """These load further backbones, so measure memory first."""
        device = self.model.device
        separate = _untrained(_unshared(self.model.manifest), str(device), branch_at=0, fused=False)
        what = "Baseline: a pass per task, adapters unmerged in every block"
        yield self._rate("separate_passes", what, partial(separate.perceive, self.images, self.tasks))
        with autocast(device):
            bare = self._rate("bare_backbone", "Limit: one bare backbone pass", self._bare(separate.backbone))
        yield bare
        yield self._rate(
            "reference", "Yardstick: bare DINOv2-S, 224 px, fp32", self._bare(Backbone(_REFERENCE).to(device))
        )

    def _bare(self, backbone: Backbone) -> Callable[[], object]:
        pixels = torch.randn(len(self.images), 3, *backbone.spec.size, device=self.model.device)
        batches: Sequence[torch.Tensor] = pixels.split(self.model.batch_size)
        return lambda: [backbone.vit(batch).cpu() for batch in batches]  # Copying back waits for a GPU.

    def _analyse(self, recording: Recording) -> None:
        for frame in perceive_recording(recording, self.model, source="", procedure=self.model.manifest.procedure):
            frame.model_dump_json()

    def _rate(self, name: str, what: str, work: Callable[[], object]) -> Measure:
        return Measure(name=name, what=what, value=float(f"{len(self.images) / _seconds(work):.3g}"), unit="frames/s")


def _seconds(work: Callable[[], object]) -> float:
    """The median of a few runs, which leaves out the first one's warming up."""
    times = []
    for _ in range(_REPEATS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times)


def _decode(recording: Recording) -> None:
    for _ in recording.pictures():
        pass


def _unshared(manifest: Manifest) -> Manifest:
    """The same tasks, none of which rests on another."""
    alone: dict[str, object] = {"rests_on": (), "auxiliary": [], "rank": 16}
    pathways = {
        name: each.model_copy(update=alone if each.rests_on else {}) for name, each in manifest.pathways.items()
    }
    return manifest.model_copy(update={"pathways": pathways})


def _untrained(manifest: Manifest, device: str | None, branch_at: int, fused: bool | None = None) -> Model:
    backbone = manifest.backbone.model_copy(update={"weights": None, "branch_at": branch_at})
    return _loaded(Model(None, manifest.model_copy(update={"backbone": backbone}), device, fused))


def _loaded(model: Model) -> Model:
    model.skips = False  # Made-up footage shows no instrument, and would be let off too lightly.
    for name in model.manifest.pathways:
        model.load(name)
    return model
