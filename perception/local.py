"""The per-frame stage, in this process."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from perception.manifest import RECOGNISER, STARTER, Manifest, load_manifest
from perception.stage import FrameOutput, Image

if TYPE_CHECKING:
    from perception.network.model import Model


class LocalPerceiver:
    """Runs a pack, by default the starter, on `device`, by default a GPU if there is one.

    Nothing heavy is imported or loaded until the first frame, and then only for the tasks asked for.
    """

    def __init__(self, pack: Path | None = None, device: str | None = None) -> None:
        self._pack, self._device = pack or STARTER, device
        own = load_manifest(pack)
        self._manifest = _with_recogniser(own)
        self._recogniser_from = self._pack if own.recogniser else STARTER
        self._model: Model | None = None
        self._loading = threading.Lock()

    @property
    def manifest(self) -> Manifest:
        return self._manifest

    @property
    def device_name(self) -> str:
        return self.load([]).device_name

    def load(self, tasks: Sequence[str] | None = None) -> "Model":
        """Load some tasks, or all, ahead of their first use."""
        names = [
            name
            for task in (self.manifest.tasks if tasks is None else tasks)
            if task != RECOGNISER
            for name in self.manifest.pathways_of(task)
        ]
        with self._loading:
            if self._model is None:
                from perception.network.device import choose_device

                device = choose_device(self._device)  # Before the slow imports, so that a bad one is told at once.
                from perception.network.model import Model

                self._model = Model(self._pack, self.manifest, str(device))
            for name in names:
                self._model.load(name)
            if tasks is None or RECOGNISER in tasks:
                self._model.load_recogniser(self._recogniser_from)
            return self._model

    def perceive(self, images: Sequence[Image], tasks: Sequence[str]) -> list[FrameOutput]:
        return self.load(tasks).perceive(images, tasks)


def _with_recogniser(manifest: Manifest) -> Manifest:
    """A recogniser needs only the frozen backbone, so the starter's serves any pack like it that has none."""
    if manifest.recogniser:
        return manifest
    starter = load_manifest()
    labels = (label for labels in manifest.labels.values() for label in labels)
    is_alike = (manifest.procedure, manifest.backbone) == (starter.procedure, starter.backbone)
    if is_alike and all(label.holds_for(starter.procedure) for label in labels):
        return manifest.model_copy(update={RECOGNISER: starter.recogniser})
    return manifest
