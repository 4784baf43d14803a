"""llama.cpp, scoring continuations of one long prefix. Callers take turns."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import cyllama
import joblib
import numpy as np
from cyllama.llama import llama_cpp
from numpy.typing import NDArray

from agent.engines.embedded.search import Tokens
from agent.engines.embedded.setup import WEIGHTS, made_once
from perception.cores import Work, turn

_PAGES = 3
"""The prefix comes in this many parts at most. Sequence n holds it up to the end of part n."""
_BRANCHES = range(_PAGES, _PAGES + 6)
_CHUNK = 64
_EIGHT_BITS = 8  # ggml's number for Q8_0.
_KEPT_PAGES = 32


class Model(llama_cpp.LlamaModel):
    def __init__(self, folder: Path) -> None:
        llama_cpp.disable_logging()
        llama_cpp.llama_backend_init()
        options = llama_cpp.LlamaModelParams()
        options.use_mmap = False  # The weights are repacked for the processor, so a mapping would hold them twice.
        super().__init__(str(folder / WEIGHTS), options, verbose=False)
        self.n_vocab = self.get_vocab().n_vocab  # cyllama's contexts read this, but its models lack it.


class Runtime:
    def __init__(self, model: Model, folder: Path, capacity: int) -> None:
        """`folder` keeps what it has read. `capacity` is in tokens, for the prefix and all continuations together."""
        options = llama_cpp.LlamaContextParams()
        options.n_ctx, options.n_batch, options.n_ubatch, options.n_seq_max = capacity, _CHUNK, _CHUNK, _BRANCHES.stop
        options.n_threads = options.n_threads_batch = _threads()
        options.kv_unified = True  # Sequences share the prefix.
        options.flash_attn_type = 0  # On a CPU it is slower for short batches.
        options.type_k = _EIGHT_BITS  # Attending to the examples takes a third less time.
        self._context = llama_cpp.LlamaContext(model, options, verbose=False)
        self._folder, self.capacity = folder, capacity
        self._pages: list[Tokens] = []
        self._branches: dict[int, Tokens] = dict.fromkeys(_BRANCHES, ())
        """What follows the prefix in each sequence, the least recently used first."""

    @property
    def held(self) -> int:
        return sum(map(len, self._pages))

    def hold(self, pages: Sequence[Tokens], report: Callable[[float], None] = lambda done: None) -> None:
        """Make these the prefix. Each part is read once on a machine, and then comes from disk."""
        if list(pages) == self._pages:
            return
        del self._pages[_shared(self._pages, pages) :]
        for sequence in range(len(self._pages), _BRANCHES.stop):
            self._context.memory_seq_rm(sequence, -1, -1)
        self._branches = dict.fromkeys(_BRANCHES, ())
        for page in pages[len(self._pages) :]:
            self._add(page, report)

    def begin(self, tokens: Tokens) -> int:
        """Forget the continuations so far, but for what one shares with this. Gives how many tokens need no work."""
        sequence = self._branch(tokens)
        for other in _BRANCHES:
            if other != sequence:
                self._context.memory_seq_rm(other, -1, -1)
                self._branches[other] = ()
        return self.held + len(self._branches[sequence])

    def score(self, tokens: Tokens, n: int, check: Callable[[], None]) -> list[NDArray[np.float32]]:
        """The logits that follow each of a continuation's last n tokens."""
        sequence = self._branch(tokens[:-n])
        kept = len(self._branches[sequence])
        found = self._decode(tokens[kept:], self.held + kept, sequence, n, lambda done: check())
        self._branches[sequence] = tokens
        return found

    def _branch(self, tokens: Tokens) -> int:
        """A sequence that holds as many of these tokens as any does, and nothing after them."""
        source = max(self._branches, key=lambda sequence: _shared(tokens, self._branches[sequence]))
        kept = _shared(tokens, self._branches[source])
        target = source if len(self._branches[source]) == kept else next(iter(self._branches))
        self._context.memory_seq_rm(target, self.held + kept if kept and target == source else -1, -1)
        if kept and target != source:
            self._context.memory_seq_cp(source, target, 0, self.held + kept)
        elif not kept and self._pages:
            self._context.memory_seq_cp(len(self._pages) - 1, target, -1, -1)
        del self._branches[target]
        self._branches[target] = tokens[:kept]
        return target

    def _add(self, page: Tokens, report: Callable[[float], None]) -> None:
        sequence, start, spare = len(self._pages), self.held, _BRANCHES.start
        name = hashlib.sha256(repr((cyllama.__version__, _EIGHT_BITS, *self._pages, page)).encode()).hexdigest()[:16]
        with made_once(path := self._folder / f"page{sequence}-{name}.state") as partial:
            if partial:
                if sequence:
                    self._context.memory_seq_cp(sequence - 1, spare, -1, -1)
                try:
                    self._decode(page, start, spare, 0, report)
                    self._context.memory_seq_rm(spare, 0, start)
                    self._context.save_state_seq_file(str(partial), spare, [])
                finally:
                    self._context.memory_seq_rm(spare, -1, -1)
                stored = sorted(self._folder.glob(f"page{sequence}-*"), key=lambda file: -file.stat().st_mtime)
                for outdated in stored[_KEPT_PAGES if sequence else 1 :]:
                    outdated.unlink()
        self._context.load_state_seq_file(str(path), sequence, self.capacity)
        if sequence:
            self._context.memory_seq_cp(sequence - 1, sequence, -1, -1)
        self._pages.append(page)

    def _decode(
        self, tokens: Tokens, position: int, sequence: int, n: int, report: Callable[[float], None]
    ) -> list[NDArray[np.float32]]:
        found = []
        for start in range(0, len(tokens), _CHUNK):
            report(start / len(tokens))
            chunk = range(start, min(start + _CHUNK, len(tokens)))
            batch = llama_cpp.LlamaBatch(n_tokens=len(chunk), embd=0, n_seq_max=1, verbose=False)
            for index in chunk:
                batch.add(tokens[index], position + index, [sequence], index >= len(tokens) - n)
            with turn(Work.QUESTION if n else Work.BULK):  # Without logits it reads a prefix, which takes minutes.
                self._context.decode(batch)
            wanted = (self._context.get_logits_ith(index - start) for index in chunk if index >= len(tokens) - n)
            found += [np.fromiter(logits, np.float32, len(logits)) for logits in wanted]
        return found


def _shared(a: Sequence[object], b: Sequence[object]) -> int:
    return next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _threads() -> int:
    """Two threads on one core only wait for each other."""
    cores = joblib.cpu_count(only_physical_cores=True)
    return int(os.environ.get("OMP_NUM_THREADS") or cores)
