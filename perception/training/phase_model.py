"""Learns the order and duration of phases, and the instruments used in them, from labels alone."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from perception.datasets import LabelSequence, Sample
from perception.manifest import Pathway, PhaseModel

_STAGES = 3
_MIN_SECONDS = 40
"""A state that all operations together spend less time in is merged into its stage's commonest."""
_MAX_STEP = 5.0  # seconds


def fit_phase_model(pathway: Pathway, timelines: Iterable[Sequence[Sample]]) -> PhaseModel | None:
    """None without densely labelled operations.

    A state is a phase, a third of it and the instrument in use. Passing through the thirds gives a phase a typical
    duration, and puts the clipper before the scissors. Having the instrument in the state means that a minute of
    irrigation counts as one episode, not as sixty independent signs of cleaning.
    """
    operations = [each for samples in timelines if (each := _per_second(pathway, samples))]
    if not operations:
        return None
    instruments = np.concatenate([used for _, used in operations])
    kinds = instruments.shape[1] + 1
    # The rarest instrument in view says the most. Kind 0 is none.
    telling = np.column_stack([np.full(len(instruments), 0.5), instruments * (2 - instruments.mean(axis=0))])
    stages = np.concatenate([phases * _STAGES + _stages(phases) for phases, _ in operations])
    codes = stages * kinds + telling.argmax(axis=1)
    seconds = np.bincount(codes, minlength=len(pathway.labels) * _STAGES * kinds)
    commonest = stages * kinds + seconds.reshape(-1, kinds).argmax(axis=1)[stages]
    used, states = np.unique(np.where(seconds[codes] < _MIN_SECONDS, commonest, codes), return_inverse=True)

    steps, endings = np.eye(len(used)), np.zeros(len(used))
    for own in np.split(states, np.cumsum([len(phases) for phases, _ in operations])[:-1]):
        np.add.at(steps, (own[:-1], own[1:]), 1)
        endings[own[-1]] += 1
    steps /= steps.sum(axis=1, keepdims=True)
    # A clip may start anywhere, and is only somewhat likelier to show a long phase: people cut what interests them.
    phase, time_in = used // kinds // _STAGES, np.bincount(states)
    start = time_in / np.sqrt(np.bincount(phase, time_in))[phase]
    return PhaseModel(
        phase=phase.tolist(),
        start=_short(start / start.sum()),
        transitions=[(a, b, *_short([steps[a, b]])) for a, b in np.argwhere(steps).tolist()],
        instruments=[_short(instruments[states == state].mean(axis=0).clip(0.01, 0.99)) for state in range(len(used))],
        endings=_short(endings / time_in),
        appearance_weight=0.04,
        instrument_weight=0.04,
    )


def _per_second(pathway: Pathway, samples: Sequence[Sample]) -> tuple[NDArray, NDArray] | None:
    """An operation's phase index and auxiliary flags for each second."""
    labelled = [each for each in samples if not set(each.present(pathway.task)).isdisjoint(pathway.names)]
    times = LabelSequence.of(labelled, pathway.task).times
    if len(times) < 2 or np.median(np.diff(times)) > _MAX_STEP:
        return None
    phases = np.array([pathway.names.index(each.present(pathway.task)[0]) for each in labelled])
    flags = [[each.labels.get(task, {}).get(name, False) for task, name in pathway.auxiliary] for each in labelled]
    held = np.searchsorted(times, np.arange(times[0], times[-1] + 1), side="right") - 1
    return phases[held], np.array(flags, float)[held]


def _stages(phases: NDArray[np.int64]) -> NDArray[np.int64]:
    runs = np.split(phases, np.flatnonzero(np.diff(phases)) + 1)
    return np.concatenate([np.arange(len(run)) * _STAGES // len(run) for run in runs])


def _short(values: Iterable[float]) -> list[float]:
    return [float(f"{value:.5g}") for value in values]
