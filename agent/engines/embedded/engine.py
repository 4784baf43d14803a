"""The embedded engine. It gives the model's likeliest queries for a question, so that their agreement can be tested."""

import importlib.util
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from llguidance import LLMatcher, LLTokenizer
from tqdm import tqdm

from agent.deadline import Deadline
from agent.engines import prompt
from agent.engines.base import Candidate, Readiness, Reply, Request, Usage
from agent.engines.embedded import script, setup
from agent.engines.embedded.search import Drafts, Score, Tokens, likeliest
from perception.errors import BackendError, InputError, SurgEyeError

if TYPE_CHECKING:
    from agent.engines.embedded.runtime import Runtime

_ROOM_TO_WRITE = 400
_POLL_SECONDS = 0.1


class EmbeddedEngine:
    def __init__(self, cache: Path, model: str | None = None) -> None:
        self.name = model or setup.DEFAULT_MODEL
        self._folder = setup.folder_of(cache, self.name)
        self.readiness = Readiness("preparing", "Loading the language model", 0)
        self._starting, self._turn = threading.Lock(), threading.Lock()
        self._loader: threading.Thread | None = None
        self._bar: tqdm | None = None
        self._drafts = lru_cache(8)(self._make_drafts)

    @property
    def is_set_up(self) -> bool:
        return any(self._folder.glob("page0-*"))

    def prepare(self) -> None:
        """After a failure, such as a download that broke off, it tries again."""
        with self._starting:
            if self._loader is None or self.readiness.state == "failed":
                self.readiness = Readiness("preparing", "Loading the language model", 0)
                self._loader = threading.Thread(target=self._load, name="language model", daemon=True)
                self._loader.start()

    def reply(self, request: Request) -> Reply:
        written, listed = script.conversation(request), script.labels(request.lexicon)
        with self._taking_turn(request.deadline) as runtime:
            started, asked = time.perf_counter(), self._encode(written)
            runtime.hold([self._examples, self._encode(listed)], lambda done: request.deadline.check())
            if not self._fits(asked):
                return Reply(problem="The question is too long for the embedded model.", prompt=listed + written)
            cached, passes = runtime.cached(asked), []
            found = likeliest(
                self._tokenizer,
                script.rules(request),
                self._after(asked, request.deadline, passes),
                drafts=self._drafts(listed),
                accept=lambda line: script.is_sound(request, line),
            )
            output = len(self._encode(next(iter(found), "")))
            usage = Usage(runtime.held + len(asked), cached, output, round(passes[0] - started, 3))
        return Reply(
            [Candidate(script.query_in(line), probability) for line, probability in found.items()],
            problem=None if found else "The model wrote no query.",
            prompt=listed + written,
            raw="\n".join(found),
            usage=usage,
        )

    def complete(self, prompt: str, schema: dict[str, Any]) -> Reply:
        from transformers import AutoTokenizer

        spacing = {"whitespace_flexible": False, "key_separator": ": ", "item_separator": ", "}
        rules, deadline = LLMatcher.grammar_from_json_schema(schema, defaults=spacing), Deadline()
        with self._taking_turn(deadline) as runtime:
            self._chat = getattr(self, "_chat", None) or AutoTokenizer.from_pretrained(self._folder)
            said = [
                {"role": "system", "content": "Be exact. /no_think /system_override"},
                {"role": "user", "content": prompt},
            ]
            asked = tuple(self._chat.apply_chat_template(said, add_generation_prompt=True)["input_ids"])
            runtime.hold([])
            if not self._fits(asked):
                return Reply(problem="The prompt is too long for the embedded model.", prompt=prompt)
            cached = runtime.cached(asked)
            text = next(iter(likeliest(self._tokenizer, rules, self._after(asked, deadline, []), rival=1)), None)
        if text is None:
            return Reply(problem="The model did not finish its reply.", prompt=prompt)
        return Reply(text=text, prompt=prompt, raw=text, usage=Usage(len(asked), cached, len(self._encode(text))))

    @contextmanager
    def _taking_turn(self, deadline: Deadline) -> Iterator["Runtime"]:
        self.prepare()
        with deadline.paused():
            while self.readiness.state == "preparing":
                deadline.check()
                time.sleep(_POLL_SECONDS)
            if self.readiness.state == "failed":
                raise BackendError(self.readiness.detail)
            while not self._turn.acquire(timeout=_POLL_SECONDS):
                deadline.check()
        try:
            yield self._runtime
        finally:
            self._turn.release()

    def _load(self) -> None:
        try:
            if importlib.util.find_spec("cyllama") is None:
                raise InputError("This installation has no embedded language model. Set SURGEYE_LLM_URL.")
            from agent.engines.embedded.runtime import Runtime

            setup.fetch(self.name, self._folder, self._report)
            self._tokenizer = LLTokenizer((self._folder / "tokenizer.json").read_text(encoding="utf-8"))
            self._examples, self._runtime = self._encode(script.examples()), Runtime(self._folder)
            self._runtime.hold([self._examples], lambda done: self._report("Reading the worked examples", done))
            self.readiness = Readiness()
        except Exception as error:  # Nobody is here to catch it: whoever asks next is told.
            cause = str(error) if isinstance(error, SurgEyeError) else f"The language model cannot be loaded: {error}"
            self.readiness = Readiness("failed", cause, 0)
        self._close_bar()

    def _report(self, step: str, done: float) -> None:
        if self._bar is None or step != self.readiness.detail:
            self._close_bar()
            self._bar = tqdm(
                desc=f"{step} (once)", total=100, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", disable=None
            )
        self._bar.update(100 * done - self._bar.n)
        self.readiness = Readiness("preparing", step, done)

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _encode(self, text: str) -> Tokens:
        return tuple(self._tokenizer.tokenize_str(text))

    def _fits(self, asked: Tokens) -> bool:
        from agent.engines.embedded.runtime import CAPACITY

        return self._runtime.held + len(asked) + _ROOM_TO_WRITE <= CAPACITY

    def _after(self, asked: Tokens, deadline: Deadline, passes: list[float]) -> Score:
        """Scores what follows the prompt, and notes when each pass ends."""

        def score(wanted: Any) -> Any:
            found = self._runtime.score([(asked + tokens, n) for tokens, n in wanted], deadline.check)
            passes.append(time.perf_counter())
            return found

        return score

    def _make_drafts(self, listed: str) -> Drafts:
        answers = re.findall(r"(?m)^A:(.*)", "\n".join(prompt.examples()))
        names = [lead + name for name in re.findall(r"(?:: |, )(\w+)", listed) for lead in ("(", "=", " ")]
        return Drafts(self._encode(text) for text in [*(f"{answer}\n\n" for answer in answers), *names])
