"""Runs the converted model, keeping the attention cache of whatever the last prompt had in common with this one."""

import math
import mmap
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is on by default, and is read at import.
import onnxruntime

CAPACITY = 8192
"""The model's context. The cache's pages cost memory only once they are written."""

_CHUNK = 128


class Runtime:
    """One sequence at a time: callers take turns."""

    def __init__(self, graph: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_cpu_mem_arena = False
        # Spinning threads would starve an analysis that shares the cores.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._binding = self._session.io_binding()
        self._binding.bind_output("logits")
        self._cache: dict[str, NDArray[np.float32]] = {}
        for past in self._session.get_inputs():
            if past.name.startswith("past."):
                self._cache[past.name] = _lazy_zeros((1, past.shape[1], CAPACITY, past.shape[3]))
                buffer = onnxruntime.OrtValue.ortvalue_from_numpy(self._cache[past.name])
                self._binding.bind_ortvalue_input(past.name, buffer)
                self._binding.bind_ortvalue_output(past.name.replace("past", "present"), buffer)
        self._tokens: list[int] = []

    def cached(self, tokens: Sequence[int]) -> int:
        """How many of these tokens need no work."""
        pairs = enumerate(zip(self._tokens, tokens, strict=False))
        return next((index for index, (old, new) in pairs if old != new), min(len(self._tokens), len(tokens)))

    def logits(self, tokens: Sequence[int]) -> NDArray[np.float32]:
        """Scores for the token after these."""
        del self._tokens[min(self.cached(tokens), len(tokens) - 1) :]
        while chunk := tokens[len(self._tokens) : len(self._tokens) + _CHUNK]:
            length = len(self._tokens) + len(chunk)
            self._binding.bind_cpu_input("tokens", np.array([chunk], np.int64))
            self._binding.bind_cpu_input("last_position", np.array([length - 1], np.int32))
            self._binding.bind_cpu_input("length", np.array(length, np.int32))
            self._session.run_with_iobinding(self._binding)
            self._tokens += chunk
        return self._binding.get_outputs()[0].numpy().ravel().copy()

    def save(self, path: Path) -> None:
        """Store the cache in half precision, so that a later process need not read the prompt again."""
        arrays = {name: cache[:, :, : len(self._tokens)].astype(np.float16) for name, cache in self._cache.items()}
        save_file(arrays | {"tokens": np.array(self._tokens)}, path)

    def load(self, path: Path) -> None:
        self._tokens = _tensor(path, "tokens").tolist()
        for name, cache in self._cache.items():
            cache[:, :, : len(self._tokens)] = _tensor(path, name)


def _tensor(path: Path, name: str) -> NDArray[np.generic]:
    """Opens the file afresh, since what has been read of it stays in memory until it is closed."""
    with safe_open(path, framework="numpy") as saved:
        return saved.get_tensor(name)


def _lazy_zeros(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Unlike numpy's own arrays, this asks for no huge pages, which would make the whole buffer resident at once."""
    return np.frombuffer(mmap.mmap(-1, 4 * math.prod(shape), access=mmap.ACCESS_COPY), np.float32).reshape(shape)
