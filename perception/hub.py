"""Which revision of a Hugging Face repository to download. A branch can move, and results would move with it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tqdm import tqdm

PINNED = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "HuggingFaceTB/SmolVLM-256M-Instruct": "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
"""For what SurgEye's packs, recipes and settings name. A revision in a manifest would change its identity."""


def locate(source: str) -> tuple[str, str | None]:
    """The repository and revision of `REPOSITORY` or `REPOSITORY@REVISION`. None is the main branch."""
    repository, _, revision = source.partition("@")
    return repository, revision or PINNED.get(repository)


def download(source: str, patterns: list[str], report: Callable[[float], None]) -> Path:
    """The folder of a repository's matching files. `report` gets the share of their bytes that has arrived."""
    from huggingface_hub import snapshot_download

    class Progress(tqdm):
        """Passes the hub's count of bytes on, and draws nothing."""

        def __init__(self, *arguments: Any, name: str = "", **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": False})

        def display(self, *arguments: Any, **options: Any) -> bool:
            if self.unit == "B" and self.total:
                report(min(self.n / self.total, 1))
            return False

        def close(self) -> None:
            pass

    repository, revision = locate(source)
    return Path(snapshot_download(repository, revision=revision, allow_patterns=patterns, tqdm_class=Progress))
