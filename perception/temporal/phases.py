"""Phases from the whole case: how each frame looks, which instruments are in use, and what usually follows what."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from perception.evidence import Finding
from perception.manifest import Pathway, PhaseModel
from perception.spans import EPSILON, Spans
from perception.temporal.presence import Series

_DOUBT = 0.02
"""No single score is believed beyond this."""
_SURPRISE = 1e-9
"""The chance, each second, of a step that no training operation took, such as a cut in an edited recording."""


def phase_episodes(pathway: Pathway, series: Series, covered: Spans) -> list[Finding]:
    """The most likely phase throughout `covered`."""
    seconds = np.arange(math.floor(covered.start), math.ceil(covered.end) + 1, dtype=float)
    chances = phase_chances(pathway, series, seconds)
    best = chances.argmax(axis=1)
    changes = [0, *(np.flatnonzero(np.diff(best)) + 1).tolist(), len(best)]
    findings = []
    for first, last in pairwise(changes):
        name, score = pathway.names[best[first]], round(float(chances[first:last, best[first]].mean()), 4)
        spans = covered.within(float(seconds[first]), float(seconds[last]))
        findings += [Finding(pathway.task, name, start, end, score) for start, end in spans if end - start > EPSILON]
    return findings


def phase_chances(pathway: Pathway, series: Series, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The probability of each phase between each two of `seconds`."""
    count = len(pathway.labels)
    model = pathway.phase_model or _without_order(count)
    looks, instruments = series.scores[:, :count], series.scores[:, count:].clip(_DOUBT, 1 - _DOUBT)
    # However short the recording, it holds one whole frame's worth of evidence.
    least = 1 / (series.ends - series.starts).sum()
    evidence = max(model.appearance_weight, least) * np.log(looks + _DOUBT / count)[:, model.phase]
    for score, expected in zip(instruments.T, np.array(model.instruments).T, strict=False):
        agreement = np.outer(score, expected) + np.outer(1 - score, 1 - expected)
        evidence += max(model.instrument_weight, least) * np.log(agreement)

    # Adding the evidence up over time makes the result independent of the sampling rate. A gap adds nothing.
    times = np.column_stack([series.starts, series.ends]).ravel()
    gained = evidence * (series.ends - series.starts)[:, None]
    totals = np.stack([gained.cumsum(axis=0) - gained, gained.cumsum(axis=0)], axis=1).reshape(len(times), -1)
    per_second = np.stack([np.diff(np.interp(seconds, times, total)) for total in totals.T], axis=1)
    return _posterior(model, per_second) @ np.eye(count)[model.phase]


def _posterior(model: PhaseModel, evidence: NDArray[np.float64]) -> NDArray[np.float64]:
    """The forward-backward algorithm, on (seconds, states) log-likelihoods."""
    transitions = np.full((len(model.phase),) * 2, _SURPRISE)
    for source, target, chance in model.transitions:
        transitions[source, target] += chance
    likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True))
    posterior, belief = np.empty_like(likelihood), np.array(model.start)
    for second, row in enumerate(likelihood):
        posterior[second] = belief * row / (belief @ row)
        belief = posterior[second] @ transitions
    later = np.ones(len(model.phase))
    for second in reversed(range(len(likelihood))):
        posterior[second] *= later
        later = transitions @ (later * likelihood[second])
        later /= later.sum()
    return posterior / posterior.sum(axis=1, keepdims=True)


def _without_order(count: int) -> PhaseModel:
    """For a pack that had no whole operations to learn from: any order, and about five minutes to a phase."""
    change = 1 / 300
    states = range(count)
    transitions = [(a, b, change / count + (1 - change) * (a == b)) for a in states for b in states]
    return PhaseModel(
        phase=list(states),
        start=[1 / count] * count,
        transitions=transitions,
        instruments=[[] for _ in states],
        appearance_weight=0.1,
        instrument_weight=0.0,
    )
