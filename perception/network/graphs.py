"""CUDA graphs. For a single frame, launching thousands of kernels takes longer than running them."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

T = TypeVar("T")
_WARM_UPS = 3


@dataclass(frozen=True, slots=True)
class _Graph:
    inputs: Sequence[Tensor]
    outputs: Any
    replay: Callable[[], None]


class Graphs:
    """Records each function once and then replays it. It must neither upload a tensor nor read one back."""

    def __init__(self) -> None:
        self._graphs: dict[Hashable, _Graph] = {}
        self._lock = threading.Lock()

    def run(self, key: Hashable, function: Callable[..., T], *inputs: Tensor) -> T:
        """Calls with the same `key` must have the same function and shapes."""
        with self._lock:  # A graph always reads and writes the same memory, so threads take turns and get copies.
            if key not in self._graphs:
                own = [tensor.clone() for tensor in inputs]
                self._graphs[key] = _Graph(own, *record(partial(function, *own), own[0].device))
            graph = self._graphs[key]
            for target, tensor in zip(graph.inputs, inputs, strict=True):
                target.copy_(tensor)
            graph.replay()
            return tree_map(torch.clone, graph.outputs)


def record(function: Callable[[], T], device: torch.device) -> tuple[T, Callable[[], None]]:
    """The function's outputs, and a call that fills them anew."""
    with torch.cuda.device(device):
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UPS):  # Libraries choose their kernels and allocate on first use.
                function()
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = function()
    return outputs, graph.replay
