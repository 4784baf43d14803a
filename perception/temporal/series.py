"""Scores through time, and what is read from them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from perception.evidence import Finding
from perception.manifest import Pathway
from perception.spans import EPSILON

_APART = 1e4  # seconds


@dataclass(frozen=True, slots=True)
class Series:
    """Usable samples in order of time, with their (samples, labels) scores."""

    starts: NDArray[np.float64]
    ends: NDArray[np.float64]
    scores: NDArray[np.float64]
    are_stills: bool = False

    @classmethod
    def apart(cls, scores: NDArray[np.float64]) -> "Series":
        """Single pictures, so far from each other that none bears on another."""
        starts = np.arange(0, _APART * len(scores), _APART, dtype=np.float64)
        return cls(starts, starts + 1, scores, are_stills=True)

    def runs(self, flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
        """The first and past-the-last sample of each unbroken stretch in which `flags` holds."""
        joined = flags[1:] & flags[:-1] & (self.starts[1:] - self.ends[:-1] <= EPSILON)
        firsts, lasts = flags & ~np.append(False, joined), flags & ~np.append(joined, False)
        return list(zip(np.flatnonzero(firsts).tolist(), (np.flatnonzero(lasts) + 1).tolist(), strict=True))


def smooth(series: Series, seconds: float) -> NDArray[np.float64]:
    """The scores under a Gaussian window. Each sample weighs as much as the time it covers, whatever the rate."""
    if seconds <= 0:
        return series.scores
    middles, own = (series.starts + series.ends) / 2, np.arange(len(series.starts))
    before = own - np.searchsorted(series.ends, middles - 3 * seconds)
    after = np.searchsorted(series.starts, middles + 3 * seconds) - own
    total, weights = np.zeros_like(series.scores), np.zeros(len(own))
    for offset in range(-before.max(), after.max()):
        other = (own + offset).clip(0, len(own) - 1)
        weight = ndtr((series.ends[other] - middles) / seconds) - ndtr((series.starts[other] - middles) / seconds)
        weight *= (-before <= offset) & (offset < after)
        total += weight[:, None] * series.scores[other]
        weights += weight
    return total / weights[:, None]


@dataclass(frozen=True, slots=True)
class Reading:
    """Which band each label is in at each sample. A calibrated pathway's scores are probabilities here."""

    series: Series
    present: NDArray[np.bool_]
    unsure: NDArray[np.bool_]

    def findings(self, pathway: Pathway) -> list[Finding]:
        """Each scores its samples' mean. Unsure time is split where it becomes likelier than not."""
        series, found = self.series, []
        likely = series.scores >= 0.5
        for flags, unsure in ((self.present, False), (self.unsure & likely, True), (self.unsure & ~likely, True)):
            for column, name in enumerate(pathway.names):
                for first, last in series.runs(flags[:, column]):
                    start, end = float(series.starts[first]), float(series.ends[last - 1])
                    score = round(float(series.scores[first:last, column].mean()), 4)
                    found.append(Finding(pathway.task, name, start, end, score, unsure))
        return found
