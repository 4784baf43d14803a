"""The figures of a report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from pydantic import BaseModel

from bench.questions.question import Question
from bench.reports.causes import Run, cause_of
from bench.reports.guess import ConstantGuess
from bench.runs import RunSettings
from bench.scores import Score, Tally, average, in_order
from bench.systems.base import Result
from perception.errors import InputError

Breakdown = dict[str, dict[str, Score]]
"""Scores by facet (dimension, task, procedure, kind or set), then by its value."""


class Contestant(BaseModel):
    """All but `everything` is about the shared questions. `overall` and what follows it are about `main`."""

    name: str
    settings: RunSettings
    scores: Breakdown
    everything: Breakdown | None
    """Scores on all that it was asked, if that is more than the shared questions."""
    overall: Score | None
    average: float | None
    causes: dict[str, int]
    median_seconds: float
    p95_seconds: float
    prompt_tokens: float
    output_tokens: float


class Comparison(BaseModel):
    systems: list[Contestant]
    constant_guess: dict[str, dict[str, float]]


def compare(runs: Sequence[Run]) -> Comparison:
    """A set is compared among the runs that were asked any of it."""
    shared: set[str] = set()
    guesses: dict[str, dict[str, ConstantGuess]] = defaultdict(lambda: defaultdict(ConstantGuess))
    for name in {name for run in runs for name in run.asked}:
        first, *others = (run for run in runs if name in run.asked)
        common = first.asked[name].intersection(*(run.asked[name] for run in others))
        shared |= common
        for question in (result.question for result in first.folder.results() if result.question.id in common):
            for facet, value in _facets(question):
                guesses[facet][value].add(question)
    if not shared:
        raise InputError("These runs have no question in common.")
    return Comparison(
        systems=[_contestant(run, runs, shared) for run in runs],
        constant_guess={facet: {v: found[v].accuracy() for v in in_order(found)} for facet, found in guesses.items()},
    )


def _contestant(run: Run, runs: Sequence[Run], shared: set[str]) -> Contestant:
    overall, costs = Tally(), []
    causes: Counter[str] = Counter()
    for result in run.folder.results():
        if result.question.id in shared and result.question.set == "main":
            overall.add(result)
            costs.append((result.seconds, result.response.prompt_tokens, result.response.output_tokens))
            causes.update([] if result.right else [cause_of(result, run, runs)])
    seconds, prompt, output = np.array(costs or [(0, 0, 0)]).T
    scores = _breakdown(result for result in run.folder.results() if result.question.id in shared)
    return Contestant(
        name=run.name,
        settings=run.settings,
        scores=scores,
        everything=None if run.verdicts.keys() <= shared else _breakdown(run.folder.results()),
        overall=overall.score() if costs else None,
        average=average(scores.get("dimension", {}).values()),
        causes=dict(causes),
        median_seconds=round(float(np.median(seconds)), 2),
        p95_seconds=round(float(np.percentile(seconds, 95)), 2),
        prompt_tokens=round(prompt.mean(), 1),
        output_tokens=round(output.mean(), 1),
    )


def _breakdown(results: Iterable[Result]) -> Breakdown:
    tallies: dict[str, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
    for result in results:
        for facet, value in _facets(result.question):
            tallies[facet][value].add(result)
    return {facet: {value: found[value].score() for value in in_order(found)} for facet, found in tallies.items()}


def _facets(question: Question) -> Iterator[tuple[str, str]]:
    if question.set != "main":
        yield "set", question.set
        return
    yield "dimension", question.dimension
    yield "task", question.task
    yield "procedure", question.procedure or "unnamed"
    yield "kind", question.kind
