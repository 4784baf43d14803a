"""The embedded engine. It gives the model's likeliest queries for a question, so that their agreement can be tested."""

import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray
from scipy.special import log_softmax

from agent.deadline import Deadline
from agent.engines.base import Readiness, Reply, Request, Usage
from agent.engines.embedded import lines, script, script_across
from agent.engines.embedded.loading import Loaded, Loader
from agent.engines.embedded.search import Drafts, Tokens, likeliest
from agent.engines.embedded.setup import DEFAULT_MODEL
from perception.errors import BackendError

_ROOM_TO_WRITE = 400
_MOST_TO_READ_BACK = 100
"""Tokens, for all rivals together, which bounds the time."""
_POLL_SECONDS = 0.05


class EmbeddedEngine:
    def __init__(self, cache: Path, model: str | None = None) -> None:
        self.name = model or DEFAULT_MODEL
        self._loader, self._turn = Loader(cache, self.name), threading.Lock()

    @property
    def readiness(self) -> Readiness:
        return self._loader.readiness

    @property
    def is_set_up(self) -> bool:
        return self._loader.folder.exists()

    def prepare(self) -> None:
        self._loader.start()

    def reply(self, request: Request) -> Reply:
        own = script if request.details is None else script_across
        listed, written = own.additions(request.lexicon), own.conversation(request)
        with self._taking_turn(request.deadline) as model:
            started, asked = time.perf_counter(), model.encode(written)
            pages = [
                page for page in map(model.encode, dict.fromkeys([script.examples(), own.examples(), listed])) if page
            ]
            if sum(map(len, (*pages, asked))) + _ROOM_TO_WRITE > model.forwards.capacity:
                return Reply(problem="The question is too long for the embedded model.", prompt=listed + written)
            with request.deadline.paused():  # A page is read only once, so that is part of the set-up.
                model.forwards.hold(pages, lambda done: request.deadline.check())
            cached, score = model.forwards.begin(asked), _Scorer(model, asked, request.deadline)
            found = likeliest(
                model.tokenizer,
                lines.rules(request),
                score,
                drafts=_drafts(model, own.examples(), listed),
                accept=lambda line: lines.is_sound(request, line),
                is_free=lines.is_in_text,
            )
            output = len(model.encode(next(iter(found), "")))
            usage = Usage(model.forwards.held + len(asked), cached, output, round(score.first_pass - started, 3))
        queries = [lines.candidate(request, line, probability) for line, probability in found.items()]
        return Reply(queries, prompt=listed + written, raw="\n".join(found), usage=usage)

    def read_back(self, request: Request, queries: Sequence[str]) -> list[float]:
        with self._taking_turn(request.deadline) as model:
            asked = model.encode(f" {request.question}\n\n")
            texts = [model.encode(script.before_question(query)) + asked[:-1] for query in queries]
            # A follow-up leaves out what it takes over, so it would favour the query that forgets that.
            if request.history or sum(map(len, texts)) > _MOST_TO_READ_BACK:
                return [0.0] * len(queries)
            model.backwards.begin(())
            scored = [np.array(model.backwards.score(text, len(asked), request.deadline.check)) for text in texts]
        return [float(log_softmax(rows, axis=1)[range(len(asked)), asked].sum()) for rows in scored]

    def complete(self, prompt: str, schema: dict[str, Any]) -> Reply:
        spacing: Any = {"whitespace_flexible": False, "key_separator": ": ", "item_separator": ", "}
        rules, deadline = LLMatcher.grammar_from_json_schema(schema, defaults=spacing), Deadline()
        with self._taking_turn(deadline) as model:
            said = [{"role": "system", "content": "Be brief. /system_override"}, {"role": "user", "content": prompt}]
            asked = tuple(
                self._chat.apply_chat_template(said, add_generation_prompt=True, enable_thinking=False).input_ids
            )
            if len(asked) + _ROOM_TO_WRITE > model.forwards.capacity:
                return Reply(problem="The prompt is too long for the embedded model.", prompt=prompt)
            model.forwards.hold([])
            cached = model.forwards.begin(asked)
            text = next(iter(likeliest(model.tokenizer, rules, _Scorer(model, asked, deadline), rival=1)), None)
        if text is None:
            return Reply(problem="The model did not finish its reply.", prompt=prompt)
        return Reply(text=text, prompt=prompt, raw=text, usage=Usage(len(asked), cached, len(model.encode(text))))

    @cached_property
    def _chat(self) -> Any:
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(self._loader.folder)

    @contextmanager
    def _taking_turn(self, deadline: Deadline) -> Iterator[Loaded]:
        self.prepare()
        with deadline.paused():
            while (readiness := self.readiness).state == "preparing":
                deadline.check()
                time.sleep(_POLL_SECONDS)
            if (model := self._loader.loaded) is None:
                raise BackendError(readiness.detail)
            while not self._turn.acquire(timeout=_POLL_SECONDS):
                deadline.check()
        try:
            yield model
        finally:
            self._turn.release()


class _Scorer:
    """Scores what follows a prompt, and notes when the pass that read the prompt ended."""

    def __init__(self, model: Loaded, asked: Tokens, deadline: Deadline) -> None:
        self._runtime, self._asked, self._check = model.forwards, asked, deadline.check
        self.first_pass = 0.0

    def __call__(self, tokens: Tokens, n: int) -> list[NDArray[np.float32]]:
        found = self._runtime.score(self._asked + tokens, n, self._check)
        self.first_pass = self.first_pass or time.perf_counter()
        return found


def _drafts(model: Loaded, examples: str, listed: str) -> Drafts:
    queries = (f"{query}\n\n" for query in re.findall(r"(?m)^A:(.*)", examples))
    names = (f" {name}" for name in re.findall(r"[:,] (\w+)", listed))
    return Drafts(map(model.encode, (*queries, *names)))
