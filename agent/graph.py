"""The loop: think, act, verify.

think -> act -> think ...      a model that goes step by step, until it has enough
think -> verify                its worded answer
think -> review -> act         a whole plan, checked before it costs any perception
verify, review -> think        a rejected attempt, a bounded number of times
"""

import time
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.engines.base import Engine, Exchange, Reply, Request
from agent.reading import read
from agent.toolbox import Toolbox
from agent.trace import Tracer
from agent.verify.answer import check_answer, states
from agent.verify.objection import Objection
from agent.verify.plan import check_plan, passed_over
from skills.observation import Observation

MAX_STEPS = 8
"""Model calls for one question. The last is offered no skills."""

MAX_REJECTIONS = {True: 5, False: 2}
"""By `Engine.plans`. Another plan costs a few tokens, and another worded answer a whole request."""


@dataclass
class Context:
    engine: Engine
    toolbox: Toolbox
    tracer: Tracer
    request: Request


@dataclass
class State:
    exchanges: list[Exchange] = field(default_factory=list)
    reply: Reply = field(default_factory=Reply)
    stalled: bool = False
    """The last reply only repeated earlier calls."""
    outcome: Observation | None = None


def think(state: State, runtime: Runtime[Context]) -> Command[Literal["act", "review", "verify"]]:
    run = runtime.context
    final = state.stalled or len(state.exchanges) >= MAX_STEPS - 1
    if final and not run.engine.plans:
        reason = "The model repeated itself" if state.stalled else "The step limit is reached"
        run.tracer.add("limit", reason=f"{reason}, so it must answer from the results that it has.")
    started = time.perf_counter()
    reply = run.engine.reply(replace(run.request, exchanges=state.exchanges, final=final))
    usage = asdict(reply.usage)
    run.tracer.add("model", started, model=run.engine.name, prompt=reply.prompt, output=reply.raw, **usage)
    if reply.calls and final and not run.engine.plans:
        reply = replace(reply, calls=(), problem="No more skills can be called.")
    goto: Literal["act", "review", "verify"] = "verify" if not reply.calls else "review" if run.engine.plans else "act"
    return Command(update={"reply": reply}, goto=goto)


def review(state: State, runtime: Runtime[Context]) -> Command[Literal["act", "think", "__end__"]]:
    run = runtime.context
    if objection := check_plan(run.request, state.reply.calls):
        return _reject(state, run, objection)
    run.tracer.add("verify", passed=True, reason="The plan accounts for every label and time in the question.")
    return Command(goto="act")


def act(state: State, runtime: Runtime[Context]) -> Command[Literal["think", "__end__"]]:
    run = runtime.context
    known = len(run.toolbox.calls)
    results = [run.toolbox.run(call) for call in state.reply.calls]
    if run.engine.plans:
        # The answer is the last observation, word for word, so its figures need no second check.
        outcome = run.toolbox.outcome(state.reply.calls[-1])
        caveats = passed_over(run.request.reading) if outcome.status == "answered" else []
        return Command(update={"outcome": replace(outcome, caveats=[*outcome.caveats, *caveats])}, goto="__end__")
    exchanges = [*state.exchanges, Exchange(state.reply, results)]
    repeated = len(run.toolbox.calls) == known and any(e.reply.calls == state.reply.calls for e in state.exchanges)
    return Command(update={"exchanges": exchanges, "stalled": repeated}, goto="think")


def verify(state: State, runtime: Runtime[Context]) -> Command[Literal["think", "__end__"]]:
    run, text = runtime.context, state.reply.text or ""
    reading, results = run.request.reading, run.toolbox.view.results
    if state.reply.problem or not results:
        return _reject(state, run, Objection(state.reply.problem or "An answer must rest on a skill. Call one."))
    said = read(text, reading.lexicon)
    basis = next((result for result in reversed(results) if states(result, said)), results[-1])
    if results[-1].status != "answered":
        basis = results[-1]
    if objection := check_answer(reading, run.toolbox.calls, [*results, basis], text):
        return _reject(state, run, objection)
    run.tracer.add("verify", passed=True, reason="The answer's value, figures and labels are in the results.")
    if basis.status == "answered" and basis.text not in text:
        basis = replace(basis, text=f"{text.strip()}\n\nMeasured: {basis.text}")
    # Whatever else was asked for and could not be told is said too.
    unknown = [result.text for result in results if result.status == "unavailable" and result.text != basis.text]
    return Command(update={"outcome": replace(basis, caveats=[*basis.caveats, *unknown[:2]])}, goto="__end__")


def _reject(state: State, run: Context, objection: Objection) -> Command[Any]:
    run.tracer.add("verify", passed=False, reason=objection.reason)
    exchanges = [*state.exchanges, Exchange(state.reply, feedback=objection.reason)]
    rejections = sum(exchange.feedback is not None for exchange in exchanges)
    hopeless = objection.instead or (run.engine.plans and state.reply.problem)
    if not hopeless and rejections <= MAX_REJECTIONS[run.engine.plans] and len(exchanges) < MAX_STEPS:
        return Command(update={"exchanges": exchanges}, goto="think")
    unclear = Observation(
        "I could not work out an answer that the evidence supports. Could you ask it another way, one thing at a time?",
        status="unclear",
    )
    return Command(update={"outcome": objection.instead or unclear}, goto=END)


@cache
def graph() -> CompiledStateGraph[State, Context, State, State]:
    builder = StateGraph(State, Context)
    for node in (think, review, act, verify):
        builder.add_node(node)
    return builder.add_edge(START, "think").compile()
