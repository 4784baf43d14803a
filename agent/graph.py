"""The one loop, for every engine: the model writes queries, and code checks, evaluates and words them.

think -> run -> weigh      a final query, or several rival ones
think -> run -> think      a step, a type error or a reply without a query: the model is told, and goes on
"""

import time
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Literal

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.doubt import Reading, ask_about, decide, merged, reweighed, rivals
from agent.engines.base import Engine, Exchange, Reply, Request
from agent.trace import Tracer
from skills.across.query import run_across
from skills.errors import QueryError
from skills.library import Library
from skills.outcome import Outcome
from skills.query import run_query
from skills.view import CaseView

MAX_STEPS = 8
"""Model calls for one question."""

MAX_FAILURES = 3
"""Replies in a row that bring no new result."""


@dataclass
class Context:
    engine: Engine
    view: CaseView | Library
    tracer: Tracer
    request: Request


@dataclass
class State:
    reply: Reply = field(default_factory=Reply)
    exchanges: list[Exchange] = field(default_factory=list)
    results: dict[str, Outcome] = field(default_factory=dict)
    """Of the steps so far, by the names under which the model can use them."""
    failures: int = 0
    readings: list[Reading] = field(default_factory=list)
    outcome: Outcome | None = None


def think(state: State, runtime: Runtime[Context]) -> Command[Literal["run"]]:
    context = runtime.context
    context.request.deadline.check()
    started = time.perf_counter()
    reply = context.engine.reply(replace(context.request, exchanges=state.exchanges))
    details = {"model": context.engine.name, "prompt": reply.prompt, "output": reply.raw, **asdict(reply.usage)}
    context.tracer.add("model", started, **details)
    return Command(update={"reply": reply}, goto="run")


def run(state: State, runtime: Runtime[Context]) -> Command[Literal["think", "weigh", "__end__"]]:
    context, reply, results = runtime.context, state.reply, dict(state.results)
    readings, told = [], []
    for candidate in reply.queries:
        earlier = {**context.request.earlier, **{name: o.query for name, o in results.items() if o.query}}
        try:
            outcome = traced_query(context.view, context.tracer, candidate.query, earlier, candidate.probability)
        except QueryError as error:
            told.append(f"Error: {error}")
            continue
        readings.append(Reading(outcome, candidate.probability))
        name = next((name for name, known in results.items() if known == outcome), f"r{len(results) + 1}")
        results[name] = outcome
        told.append(f"{name} ({outcome.status}): {outcome.text}")
    if reply.is_final and readings:
        return Command(update={"readings": readings}, goto="weigh")
    failures = 0 if len(results) > len(state.results) else state.failures + 1
    has_given_up = reply.is_final and not reply.queries
    if has_given_up or failures >= MAX_FAILURES or len(state.exchanges) + 1 >= MAX_STEPS:
        context.tracer.add("limit", reason=reply.problem or "The model named no query as the answer.")
        return Command(update={"outcome": ask_about(list(results.values())[::-1])}, goto="__end__")
    exchanges = [*state.exchanges, Exchange(reply, told or [reply.problem or "That was no query."])]
    return Command(update={"exchanges": exchanges, "results": results, "failures": failures}, goto="think")


def weigh(state: State, runtime: Runtime[Context]) -> dict[str, Outcome]:
    context, readings = runtime.context, merged(state.readings)
    if queries := rivals(readings):
        started = time.perf_counter()
        likelihoods = dict(zip(queries, context.engine.read_back(context.request, queries), strict=True))
        context.tracer.add("read_back", started, likelihoods={query: round(n, 2) for query, n in likelihoods.items()})
        readings = reweighed(readings, likelihoods)
    return {"outcome": decide(readings)}


def traced_query(
    view: CaseView | Library, tracer: Tracer, query: str, earlier: dict[str, str], probability: float = 1
) -> Outcome:
    """Raises QueryError."""
    started, details = time.perf_counter(), {"query": query[:2000], "probability": round(probability, 4)}
    try:
        outcome = run_across(view, query, earlier) if isinstance(view, Library) else run_query(view, query, earlier)
    except QueryError as error:
        tracer.add("query", started, **details, error=str(error))
        raise
    result = asdict(replace(outcome, table=None))  # A table grows with the library, and its query gives it again.
    tracer.add("query", started, **details, served=result.pop("served"), result=result)
    return outcome


@cache
def graph() -> CompiledStateGraph[State, Context, State, State]:
    return StateGraph(State, Context).add_node(think).add_node(run).add_node(weigh).add_edge(START, "think").compile()
