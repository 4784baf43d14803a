"""The embedded engine. The model sees worked examples, then the question, and writes one plan."""

import os
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

from agent import notation
from agent.engines.base import Reply, Request, Usage
from agent.engines.embedded.grammar import grammar
from agent.engines.embedded.runtime import CAPACITY, Runtime
from agent.engines.embedded.search import completions
from agent.engines.embedded.setup import MODEL, converted_model, load_prefix
from agent.verify.wording import misfit
from skills.phrasing import spoken
from skills.skill import Gives

_REMEMBERED_TURNS = 2
_START_OF_TURN, _END_OF_TURN = 1, 2


class EmbeddedEngine:
    name = MODEL
    plans = True

    def __init__(self, cache_dir: Path) -> None:
        self._cache_dir = cache_dir
        self._lock = threading.RLock()
        self._ready = False
        self._passes: OrderedDict[tuple[int, ...], NDArray[np.float32]] = OrderedDict()

    def warm_up(self) -> None:
        """Load the model, which the first call on a machine also fetches and converts."""
        with self._lock:
            if self._ready:
                return
            folder = self._folder = converted_model(self._cache_dir)
            self._tokenizer = LLTokenizer(
                (folder / "tokenizer.json").read_text(encoding="utf-8"), eos_token=_END_OF_TURN
            )
            self._runtime = Runtime(folder / "model.onnx", int(os.environ.get("OMP_NUM_THREADS") or 0))
            self._prefix = self._tokenizer.tokenize_str(examples())
            load_prefix(self._runtime, self._prefix, folder)
            self._ready = True

    def reply(self, request: Request) -> Reply:
        """The likeliest plan that has not been rejected yet."""
        self.warm_up()
        # Shown the earlier turns, the model would carry their phase or time into a question that needs neither.
        earlier = [] if request.reading.stands_alone else [turn for turn in request.history if turn.calls]
        request = replace(request, history=earlier[-_REMEMBERED_TURNS:])
        prompt = _prompt(request)
        asked = self._tokenizer.tokenize_str(prompt)
        if len(self._prefix) + len(asked) > CAPACITY - 256:
            return Reply(problem="The question is too long for the embedded model.", prompt=prompt)
        rejected = {exchange.reply.raw for exchange in request.exchanges}
        viable = partial(_is_viable, request)
        with self._lock:
            if self._runtime.cached(self._prefix) < len(self._prefix):
                load_prefix(self._runtime, self._prefix, self._folder)
            started = time.perf_counter()
            self._logits(asked)
            prefill = round(time.perf_counter() - started, 3)
            for tokens in completions(
                self._tokenizer, grammar(request), lambda more: self._logits([*asked, *more]), viable
            ):
                if (plan := self._tokenizer.decode_str(tokens).strip()) not in rejected:
                    usage = Usage(len(self._prefix) + len(asked), len(self._prefix), len(tokens), prefill)
                    return Reply(notation.parse(plan), prompt=prompt.strip(), raw=plan, usage=usage)
        return Reply(problem="The model has no other plan.", prompt=prompt.strip())

    def complete(self, prompt: str, schema: dict[str, Any]) -> Reply:
        self.warm_up()
        encode = self._tokenizer.tokenize_str
        asked = [
            _START_OF_TURN,
            *encode(f"user\n{prompt}"),
            _END_OF_TURN,
            *encode("\n"),
            _START_OF_TURN,
            *encode("assistant\n"),
        ]
        if len(asked) > CAPACITY - 256:
            return Reply(problem="The prompt is too long for the embedded model.", prompt=prompt)
        rules = LLMatcher.grammar_from_json_schema(
            schema, defaults={"whitespace_flexible": False, "key_separator": ": ", "item_separator": ", "}
        )
        with self._lock:
            cached = self._runtime.cached(asked)
            texts = completions(
                self._tokenizer, rules, lambda more: self._runtime.logits([*asked, *more]), _has_short_numbers
            )
            tokens = next(texts, None)
        if tokens is None:
            return Reply(problem="The model did not finish its reply.", prompt=prompt)
        text = self._tokenizer.decode_str(tokens)
        return Reply(text=text, prompt=prompt, raw=text, usage=Usage(len(asked), cached, len(tokens)))

    def _logits(self, tokens: Sequence[int]) -> NDArray[np.float32]:
        """A retry walks through the plans that were rejected, so recent passes are kept."""
        key = tuple(tokens)
        if key not in self._passes:
            self._passes[key] = self._runtime.logits([*self._prefix, *tokens])
            if len(self._passes) > 96:
                self._passes.popitem(last=False)
        return self._passes[key]


def _is_viable(request: Request, plan: str) -> bool:
    """Whether a plan that starts so could pass the verifier, which saves writing out those that cannot."""
    reading = request.reading
    if notation.repeats_itself(plan):
        return False
    if plan.startswith(f" {Gives.REFUSAL.value}") or reading.lacking:
        return True
    if any(notation.quote(mention.text) in plan for mention in reading.of("missing", "unknown")):
        return True
    if misfit(request, plan):
        return False
    if reading.of("nearness") and "(" in plan and "near(" not in plan:
        return False
    negated = reading.negated if "never(" not in plan else None
    if negated and re.search(f"(?<!without=){re.escape(notation.quote(negated.text)[:-1])}", plan):
        return False
    needed = [notation.quote(mention.text) for mention in reading.to_account_for]
    if not re.match(r" \w+: (?:phase|step|current_state|recent_context)\(", plan):
        needed += [notation.quote(mention.text) for mention in reading.mentions if mention.is_now]
    needed += ["without="] if reading.of("negation") and "never(" not in plan else []
    return not notation.is_whole(plan) or all(phrase in plan for phrase in needed)


def _has_short_numbers(text: str) -> bool:
    """A schema lets digits go on for ever, and a small model sometimes does."""
    return not re.search(r"\d{6}", text)


@cache
def examples() -> str:
    return files("agent.engines.embedded").joinpath("examples.txt").read_text(encoding="utf-8").rstrip()


def _prompt(request: Request) -> str:
    lines = []
    for turn in request.history:
        result = f" = {notation.quote(spoken(turn.value))}" if isinstance(turn.value, str) else ""
        lines.append(f"{turn.question[:300]}\nA: {notation.render(turn.calls)}{result}")
    return "\n\nQ: " + "\nFollow-up: ".join([*lines, request.reading.question]) + "\nA:"
