"""The one-off work before the first answer: fetch the model, convert it, and have it read the worked examples."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from agent.engines.embedded.runtime import Runtime
from perception.errors import BackendError

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_CONVERTED = "smollm2-1.7b-int8-1"  # The last number goes up when the conversion changes.
_LAYERS = 24


def converted_model(cache: Path) -> Path:
    """The folder with the graph and the tokenizer."""
    folder = cache / _CONVERTED
    with _made_once(folder) as partial:
        if partial:
            from agent.engines.embedded.convert import convert

            checkpoint = _download()
            partial.mkdir()
            with tqdm(desc="Converting the language model (once)", total=_LAYERS, unit="layer") as bar:
                convert(checkpoint, partial, bar.update)
            shutil.copy(checkpoint / "tokenizer.json", partial)
    return folder


def load_prefix(runtime: Runtime, tokens: Sequence[int], folder: Path) -> None:
    path = folder / f"prefix-{hashlib.sha256(repr(tokens).encode()).hexdigest()[:16]}.safetensors"
    with _made_once(path) as partial:
        if partial:
            for end in tqdm(range(128, len(tokens) + 128, 128), desc="Reading the worked examples (once)", unit="page"):
                runtime.logits(tokens[:end])
            runtime.save(partial)
            for outdated in folder.glob("prefix-*.safetensors"):
                outdated.unlink()
    runtime.load(path)  # Also just after saving, so that every process rounds alike.


def _download() -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(MODEL, allow_patterns=["config.json", "tokenizer.json", "model.safetensors"]))
    except Exception as error:  # The hub passes on its HTTP client's exceptions.
        advice = "Check the network, or set SURGEYE_LLM_URL to use a model server."
        raise BackendError(f"Could not download {MODEL}: {error}. {advice}") from error


@contextmanager
def _made_once(path: Path) -> Iterator[Path | None]:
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
