"""The one-off work before the first answer: fetch the model, and convert it."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from perception import hub
from perception.errors import BackendError, InputError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B@fcdab600285a1a9288ed2b08a38e2499bb9cca79"
WEIGHTS = "model.gguf"

Report = Callable[[str, float], None]
"""Takes the step that is under way, and the share of it that is done."""

_CONVERSION = 1  # It goes up when the conversion changes.
_SMALL_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]


def folder_of(cache: Path, model: str) -> Path:
    """Where the converted model is kept. `model` is REPOSITORY@REVISION on the hub, or a checkpoint's folder."""
    if not Path(model).is_dir() and "@" not in model:
        raise InputError(f"SURGEYE_EMBEDDED_MODEL is neither a folder nor REPOSITORY@REVISION: {model!r}.")
    return cache / f"model-{hashlib.sha256(f'{model} {_CONVERSION}'.encode()).hexdigest()[:16]}"


def fetch(model: str, folder: Path, report: Report) -> None:
    with made_once(folder) as partial:
        if partial:
            checkpoint = Path(model) if Path(model).is_dir() else _download(model, report)
            partial.mkdir()
            _convert(checkpoint, partial / WEIGHTS, report)
            for file in filter(Path.exists, (checkpoint / name for name in _SMALL_FILES)):
                shutil.copyfile(file, partial / file.name)


@contextmanager
def made_once(path: Path) -> Iterator[Path | None]:
    """Gives a place to build `path`, or None if it exists. An interrupted build leaves nothing that looks whole."""
    if path.exists():
        yield None
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / "build.lock"):
        partial = path.parent / "partial"
        shutil.rmtree(partial, ignore_errors=True)
        if path.exists():
            yield None
            return
        partial.mkdir()
        yield partial / path.name
        (partial / path.name).rename(path)


def _download(model: str, report: Report) -> Path:
    step = "Downloading the language model"
    report(step, 0)
    try:
        return hub.download(model, [*_SMALL_FILES, "model*.safetensors"], lambda share: report(step, share))
    except Exception as error:  # The hub passes on its HTTP client's exceptions.
        advice = "Check the network, or set SURGEYE_LLM_URL to use a model server."
        raise BackendError(f"Could not download {hub.locate(model)[0]}: {error}. {advice}") from error


def _convert(checkpoint: Path, target: Path, report: Report) -> None:
    command = [sys.executable, "-P", Path(__file__).with_name("convert.py"), checkpoint, target]
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors, text=True) as process:
            for line in process.stdout or ():
                report("Converting the language model", float(line))
        if process.returncode:
            errors.seek(0)
            cause = errors.read().strip().rpartition("\n")[2] or f"it ended with status {process.returncode}"
            raise BackendError(f"Could not convert the language model: {cause}.")
