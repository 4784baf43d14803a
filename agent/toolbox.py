"""Runs one question's skill calls."""

import time
from dataclasses import asdict

from pydantic import ValidationError

from agent.engines.base import Call
from agent.trace import Tracer
from skills.bank import BANK
from skills.observation import Observation
from skills.view import CaseView

MAX_CALLS = 24


class Toolbox:
    def __init__(self, view: CaseView, tracer: Tracer) -> None:
        self.view = view
        self.calls: list[Call] = []
        """The calls that ran. The nth gave `view.results[n]`."""
        self._tracer = tracer

    def run(self, call: Call) -> str:
        """What to tell the model. A call is never run twice, and a bad one is explained rather than raised."""
        started = time.perf_counter()
        if call not in self.calls:
            if error := self._attempt(call):
                self._tracer.add("skill", started, skill=call.skill, arguments=call.arguments, error=error)
                return f"Error: {error}"
            result = asdict(self.view.results[-1])
            served = result.pop("served")
            self._tracer.add("skill", started, skill=call.skill, arguments=call.arguments, result=result, served=served)
        observation = self.outcome(call)
        return f"${self.calls.index(call) + 1} ({observation.status}): {observation.statement}"

    def outcome(self, call: Call) -> Observation:
        if call not in self.calls:
            return Observation("I could not make sense of that. Could you ask it another way?", status="unclear")
        return self.view.results[self.calls.index(call)]

    def _attempt(self, call: Call) -> str | None:
        if call.skill not in BANK:
            return f"there is no such skill. The skills are {', '.join(BANK)}."
        if len(self.calls) >= MAX_CALLS:
            return "too many calls for one question."
        try:
            BANK[call.skill](self.view, call.arguments)
        except ValidationError as error:
            return "; ".join(f"{'.'.join(map(str, e['loc']))[:60]}: {e['msg']}" for e in error.errors()[:4])
        self.calls.append(call)
        return None
