"""The paper's two ablations: the language model alone, and with all of perception's findings in its prompt."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from pydantic import JsonValue

from agent.engines.base import Engine
from bench.questions.question import Posed
from bench.questions.wording import clock
from bench.systems.base import Response
from perception.errors import BackendError

_INSTRUCTION = "Answer the question about a surgical image or video."
_FORMS: dict[str, tuple[str, dict[str, Any]]] = {
    "boolean": ("yes or no", {"enum": ["yes", "no"]}),
    "label": ("a name", {"type": "string", "maxLength": 60}),
    "count": ("a whole number", {"type": "integer"}),
    "seconds": ("a number of seconds", {"type": "number"}),
    "percent": ("a percentage from 0 to 100", {"type": "number"}),
}
_DECLINE = "unavailable"


class TextOnly:
    """Made to guess, as in the paper, except where the right answer may be that nobody can tell."""

    reads_labels = False

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def describe(self) -> dict[str, JsonValue]:
        return {"model": self._engine.name}

    def ask(self, posed: Posed) -> Response:
        return _complete(self._engine, posed, [])


class Serialized:
    """`findings` gives a sample's predictions as lines in time order. They are thinned evenly to fit the budget."""

    reads_labels = False

    def __init__(
        self,
        engine: Engine,
        findings: Callable[[Posed], Sequence[str]],
        pack: str,
        budget: int,
        training_operations: Collection[str],
    ) -> None:
        self._engine, self._findings, self._pack, self._budget = engine, findings, pack, budget
        self.training_operations = training_operations

    def describe(self) -> dict[str, JsonValue]:
        return {"model": self._engine.name, "pack": self._pack, "budget": self._budget}

    def ask(self, posed: Posed) -> Response:
        lines = thinned(self._findings(posed), self._budget)
        now = [] if posed.at is None else [f"The time now is {clock(posed.at)}."]
        return _complete(self._engine, posed, ["Vision models found:", *lines, *now])


def thinned(lines: Sequence[str], budget: int) -> list[str]:
    """As many evenly spaced lines as fit. The last is always among them, since questions ask about "now"."""
    costs = [estimated_tokens(line) + 1 for line in lines]
    for count in range(min(len(lines), budget // min(costs, default=1)), 0, -1):
        places = [len(lines) - 1 - index * len(lines) // count for index in reversed(range(count))]
        if sum(costs[place] for place in places) <= budget:
            return [lines[place] for place in places]
    return []


def estimated_tokens(text: str) -> int:
    """A token for each digit, sign and six letters, as a server's tokenizer is not at hand."""
    return len(re.findall(r"[^\W\d_]{1,6}|\S", text))


def _complete(engine: Engine, posed: Posed, evidence: list[str]) -> Response:
    form, schema = _FORMS.get(posed.type, _FORMS["label"])
    options = {option.replace("_", " "): option for option in posed.options or ()}
    if options:
        form, schema = f"one of: {'; '.join(options)}", {"enum": list(options)}
    if posed.may_decline:
        form, schema = f'{form}, or "{_DECLINE}" if you cannot tell', {"anyOf": [schema, {"enum": [_DECLINE]}]}
    request = f'Question: {posed.question}\nReply with {{"answer": ...}}, which is {form}.'
    prompt = "\n".join([_INSTRUCTION, *evidence, request])
    reply = engine.complete(
        prompt,
        {"type": "object", "properties": {"answer": schema}, "required": ["answer"], "additionalProperties": False},
    )
    try:
        said = json.loads(reply.text or "")["answer"]
    except (ValueError, KeyError, TypeError):
        raise BackendError(
            reply.problem or f"The model's reply is not the JSON asked for: {reply.text!r:.200}"
        ) from None
    meanings: dict[str, JsonValue] = {"yes": True, "no": False, **options, _DECLINE: None}
    return Response(
        status="unavailable" if said == _DECLINE else "answered",
        value=meanings.get(said, said) if isinstance(said, str) else said,
        text=str(said),
        prompt_tokens=reply.usage.prompt_tokens,
        output_tokens=reply.usage.output_tokens,
        trace=[{"type": "model", "model": engine.name, "prompt": prompt, "output": reply.text}],
    )
