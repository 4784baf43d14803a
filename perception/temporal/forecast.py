"""How long an operation has still to run, from the durations that the phase model learnt."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.manifest import PhaseModel
from perception.spans import Spans
from perception.temporal.phases import transition_matrix

_STEP = 10
_HORIZON = 12 * 3600
_PACES = np.linspace(-2.5, 2.5, 9)
"""Operations that are slow in one phase tend to be slow in the next. In standard deviations of the logarithm."""
_PACE_SPREAD = 0.3
_LEVELS = (0.5, 0.02, 0.95)
"""The quantiles of a `Remaining`. Operations end early more often than the model expects, hence the lower one."""
_MISREAD = 0.03
"""How likely a state is for a step, if the evidence rules its phase out. A glimpse of a wrong phase changes little."""


class Remaining(NamedTuple):
    """Seconds: the median, and bounds that hold about nine times in ten."""

    value: float
    low: float
    high: float


def remaining(model: PhaseModel, possible: Sequence[Spans], now: float) -> Remaining:
    """`possible` has, for each phase, the time up to `now` in which it is not ruled out. The model needs `endings`."""
    # The chance of each step that does not end the operation, at each pace.
    second = transition_matrix(model) * (1 - np.array(model.endings))[:, None]
    paced = (np.linalg.matrix_power(_slowed(second, math.exp(_PACE_SPREAD * pace)), 4 * _STEP) for pace in _PACES)
    steps = np.stack(list(paced))
    belief = np.exp(-(_PACES**2) / 2)[:, None, None] * model.start
    for time in np.arange(now % _STEP, now + 1, _STEP):
        allowed = np.array([1.0 if time in spans else _MISREAD for spans in possible])
        belief = belief @ steps * allowed[model.phase]
        belief /= belief.sum()
    ended = [0.0]
    while ended[-1] < max(_LEVELS) and len(ended) * _STEP < _HORIZON:
        belief = belief @ steps
        ended.append(1 - belief.sum())
    return Remaining(*np.interp(_LEVELS, ended, _STEP * np.arange(len(ended))).tolist())


def _slowed(second: NDArray[np.float64], factor: float) -> NDArray[np.float64]:
    """The steps of a quarter of a second, which leaves room for a pace of up to four times the usual."""
    stay = np.eye(len(second))
    return stay + (second - stay) / (4 * factor)
