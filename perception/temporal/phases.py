"""Phases from the whole case: how each frame looks, which instruments are in use, and what usually follows what."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard

from perception.manifest import Pathway, PhaseModel
from perception.spans import Spans
from perception.temporal.series import Reading, Series

_DOUBT = 0.02
"""No single score is believed beyond this."""
_SURPRISE = 1e-9
"""The chance, each second, of a step that no training operation took, such as a cut in an edited recording."""
_FEW_WAYS = 8
FULLY_BIASED = 20
_BIASED = (1, FULLY_BIASED, 300, 900)
"""The lengths in seconds at which the biases begin to count, count in full, begin to fade and are gone."""


def read_phases(pathway: Pathway, series: Series, covered: Spans) -> Reading:
    """Second by second throughout `covered`. Without calibration, the likeliest phase is present."""
    seconds = np.arange(math.floor(covered.start), math.ceil(covered.end) + 1, dtype=float)
    return banded(pathway, Series(seconds[:-1], seconds[1:], phase_chances(pathway, series, seconds)))


def read_stills(pathway: Pathway, series: Series) -> Reading:
    """Each sample by itself, as `read_phases` reads a single picture."""
    model = model_of(pathway)
    belief = model.start * np.exp(weighed(pathway, series.scores, *model.still_weights))
    chances = belief / belief.sum(axis=1, keepdims=True) @ np.eye(len(pathway.labels))[model.phase]
    return banded(pathway, replace(series, scores=chances))


def banded(pathway: Pathway, chances: Series) -> Reading:
    """From each phase's probability to its band."""
    present = np.eye(len(pathway.labels), dtype=bool)[chances.scores.argmax(axis=1)]
    if pathway.bands is None:
        return Reading(chances, present, np.zeros_like(present))
    peaks = chances.scores.copy()
    for column, flags in enumerate(() if chances.are_stills else present.T):
        for first, last in chances.runs(flags):
            peaks[first:last, column] = peaks[first:last, column].max()
    # A boundary's bounds must hold more often than one moment has to be right, so a change is over only near the peak.
    present &= chances.scores >= np.maximum(pathway.bands.present, (1 - pathway.bands.absent) * peaks)
    return Reading(chances, present, (chances.scores >= pathway.bands.absent) & ~present.any(axis=1, keepdims=True))


def phase_chances(pathway: Pathway, series: Series, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The probability of each phase between each two of `seconds`."""
    count = len(pathway.labels)
    model = model_of(pathway)
    # However short the recording, it holds as much evidence as a still.
    least = np.array(model.still_weights) / (series.ends - series.starts).sum()
    appearance, instrument = np.maximum(least, (model.appearance_weight, model.instrument_weight))
    evidence = weighed(pathway, series.scores, appearance, instrument)
    biases = _per_second(series, np.ones((len(evidence), 1)), seconds), appearance * biases_of(model, len(seconds) - 1)
    return _posterior(model, _per_second(series, evidence, seconds), *biases) @ np.eye(count)[model.phase]


def _per_second(series: Series, rates: NDArray[np.float64], seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Adding evidence up over time makes the result independent of the sampling rate. A gap adds nothing."""
    times = np.column_stack([series.starts, series.ends]).ravel()
    gained = rates * (series.ends - series.starts)[:, None]
    totals = np.stack([gained.cumsum(axis=0) - gained, gained.cumsum(axis=0)], axis=1).reshape(len(times), -1)
    return np.stack([np.diff(np.interp(seconds, times, total)) for total in totals.T], axis=1)


def biases_of(model: PhaseModel, seconds: float) -> NDArray[np.float64]:
    """Ways in which this operation may look unusual, as (ways, states). The posterior is their mean.

    Such an error lasts, so more footage of the same thing never makes it go away. Only the order of phases does, so
    the biases fade as a recording gets long enough to show that order. A still's own weights allow for them.
    In a Hadamard matrix, each phase gains on each other in a quarter of the rows.
    """
    ways = _FEW_WAYS if max(model.phase) < _FEW_WAYS - 1 else 2 * _FEW_WAYS
    signs = hadamard(ways)[:, 1 + np.array(model.phase) % (ways - 1)]
    size = model.bias * np.interp(seconds, _BIASED, (0, 1, 1, 0))
    return size * signs if size else np.zeros((1, len(model.phase)))


def weighed(pathway: Pathway, scores: NDArray[np.float64], appearance: float, instrument: float) -> NDArray:
    """The weighted log-likelihoods of each sample in each state."""
    model, count = model_of(pathway), len(pathway.labels)
    looks, instruments = scores[:, :count], scores[:, count:].clip(_DOUBT, 1 - _DOUBT)
    evidence = appearance * np.log(looks + _DOUBT / count)[:, model.phase]
    for score, expected in zip(instruments.T, np.array(model.instruments).T, strict=False):
        evidence += instrument * np.log(np.outer(score, expected) + np.outer(1 - score, 1 - expected))
    return evidence


def _posterior(model: PhaseModel, evidence: NDArray, looked: NDArray, biases: NDArray) -> NDArray[np.float64]:
    """The forward-backward algorithm on (seconds, states) log-likelihoods, under each bias for the time `looked` at."""
    transitions = transition_matrix(model)
    evidence = evidence - evidence.max(axis=1, keepdims=True)
    forwards = np.empty((len(evidence), *biases.shape), np.float32)
    belief = np.array(model.start)
    for second, row in enumerate(evidence):
        belief = belief * np.exp(row + looked[second] * biases)
        forwards[second] = belief = belief / belief.sum(axis=1, keepdims=True)
        belief = belief @ transitions
    # A recording stops where it was cut, or where the operation ended. The longer it is, the likelier the latter.
    later = np.ones(biases.shape) + (len(evidence) - 1) * np.array(model.endings or 0)
    posterior = np.empty_like(evidence)
    for second in reversed(range(len(evidence))):
        both = forwards[second] * later
        posterior[second] = (both / both.sum(axis=1, keepdims=True)).mean(axis=0)
        later = later * np.exp(evidence[second] + looked[second] * biases) @ transitions.T
        later /= later.sum(axis=1, keepdims=True)
    return posterior


def transition_matrix(model: PhaseModel) -> NDArray[np.float64]:
    """The chance, each second, of going from each state to each."""
    transitions = np.full((len(model.phase),) * 2, _SURPRISE)
    sources, targets, chances = zip(*model.transitions, strict=True)
    transitions[sources, targets] += chances
    return transitions


def model_of(pathway: Pathway) -> PhaseModel:
    """A pack that had no whole operations to learn from allows any order, and about five minutes to a phase."""
    if pathway.phase_model:
        return pathway.phase_model
    count, change = len(pathway.labels), 1 / 300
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
