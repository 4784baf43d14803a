"""Loads the vision models when a process starts, so that a bad pack stops the start and not the first case."""

import hashlib
import logging
import threading
from collections.abc import Callable
from pathlib import Path

from perception.errors import BackendError
from perception.manifest import STARTER, load_manifest
from perception.stage import Perceiver

log = logging.getLogger(__name__)


def warm_up(perceiver: Perceiver) -> None:
    """Fetch and load the weights."""
    perceiver.perceive([], perceiver.manifest.tasks)
    log.info("perception loaded", extra={"pack": perceiver.manifest.identity, "device": perceiver.device_name})


def check_pack(pack: Path | None) -> None:
    """Raises InputError for a missing or damaged file. A sound pack passes without torch, which is slow to import."""
    manifest, folder = load_manifest(pack), pack or STARTER
    for name, part in manifest.parts.items():
        if _checksum(folder / f"{name}.safetensors") != part.sha256:
            from perception.pack import read_weights

            read_weights(folder, name, part.sha256)  # Says what is wrong with it.


def _checksum(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


class BackgroundWarmUp:
    """`warm_up` beside a running server, since a first start downloads the backbone."""

    def __init__(self, perceiver: Perceiver, stop: Callable[[], None]) -> None:
        """`stop` is called if the pack or the device turns out to be unusable, and `fault` then says why."""
        self._perceiver, self._stop = perceiver, stop
        self.passed = threading.Event()
        self.fault: Exception | None = None
        threading.Thread(target=self._run, name="warm-up", daemon=True).start()

    def _run(self) -> None:
        try:
            warm_up(self._perceiver)
        except BackendError:  # Stored evidence needs no backbone, and each analysis tries the download again.
            log.warning("perception is not loaded", exc_info=True)
        except Exception as error:
            self.fault = error
            self._stop()
            return
        self.passed.set()
