"""Gets the model ready in the background, and tells how far that has come."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from llguidance import LLTokenizer
from tqdm import tqdm

from agent.engines.base import Readiness
from agent.engines.embedded import script, setup
from agent.engines.embedded.search import Tokens
from perception.errors import SurgEyeError

if TYPE_CHECKING:
    from agent.engines.embedded.runtime import Runtime

_STARTING = Readiness("preparing", "Loading the language model", 0)
_ROOM_FORWARDS, _ROOM_BACKWARDS = 3328, 512
"""Tokens beside the examples about one case."""


@dataclass(frozen=True, eq=False)
class Loaded:
    """One set of weights, with a context for each prompt. In a shared one, every token would attend to both."""

    tokenizer: LLTokenizer
    forwards: "Runtime"
    backwards: "Runtime"

    def encode(self, text: str) -> Tokens:
        """The markers of chat templates stay plain text."""
        return tuple(self.tokenizer.tokenize_str(text))


class Loader:
    def __init__(self, cache: Path, model: str) -> None:
        self.folder, self._model = setup.folder_of(cache, model), model
        self.readiness = _STARTING
        self.loaded: Loaded | None = None
        self._lock, self._is_started = threading.Lock(), False
        self._bar: tqdm | None = None

    def start(self) -> None:
        """After a failure, such as a download that broke off, it tries again."""
        with self._lock:
            if not self._is_started or self.readiness.state == "failed":
                self.readiness, self._is_started = _STARTING, True
                threading.Thread(target=self._run, name="language model", daemon=True).start()

    def _run(self) -> None:
        try:
            self.loaded, readiness = self._load(), Readiness()
        except Exception as error:  # Nobody is here to catch it: whoever asks next is told.
            cause = str(error) if isinstance(error, SurgEyeError) else f"The language model cannot be loaded: {error}"
            readiness = Readiness("failed", cause, 0)
        self._close_bar()
        self.readiness = readiness

    def _load(self) -> Loaded:
        from agent.engines.embedded.runtime import Model, Runtime

        setup.fetch(self._model, self.folder, self._report)
        tokenizer = LLTokenizer((self.folder / "tokenizer.json").read_text(encoding="utf-8"))
        model = Model(self.folder)
        ahead, back = (tuple(tokenizer.tokenize_str(text)) for text in (script.examples(), script.examples_backwards()))
        forwards = Runtime(model, self.folder / "forwards", len(ahead) + _ROOM_FORWARDS)
        backwards = Runtime(model, self.folder / "backwards", len(back) + _ROOM_BACKWARDS)
        step, share = "Reading the worked examples", len(ahead) / len(ahead + back)
        forwards.hold([ahead], lambda done: self._report(step, done * share))
        backwards.hold([back], lambda done: self._report(step, share + done * (1 - share)))
        return Loaded(tokenizer, forwards, backwards)

    def _report(self, step: str, done: float) -> None:
        if self._bar is None or step != self.readiness.detail:
            self._close_bar()
            self._bar = tqdm(
                desc=f"{step} (once)", total=100, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", mininterval=2
            )
        self._bar.update(100 * done - self._bar.n)
        self.readiness = Readiness("preparing", step, done)

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
