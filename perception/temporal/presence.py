"""Decides when each label is present. One false frame must not turn "was it used?" into yes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from perception.evidence import Finding
from perception.manifest import Pathway
from perception.spans import EPSILON

_LASTING = 4.0  # seconds


@dataclass(frozen=True, slots=True)
class Series:
    """Usable samples in order of time, with their (samples, labels) scores."""

    starts: NDArray[np.float64]
    ends: NDArray[np.float64]
    scores: NDArray[np.float64]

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


def present(pathway: Pathway, series: Series) -> NDArray[np.bool_]:
    """Samples x labels. A stretch above a label's threshold counts only if it somewhere reaches its `confirm`.

    Most false alarms are brief. So a stretch that does not also reach it under a wider window needs one frame that
    is `sure`. A still has no surroundings to doubt it, and never does.
    """
    scores = smooth(series, pathway.smoothing)
    lasting = smooth(series, _LASTING) if pathway.sure else scores
    flags = (scores >= [label.threshold for label in pathway.labels]) & (scores > 0)
    for column, label in enumerate(pathway.labels):
        for first, last in series.runs(flags[:, column]):
            frame, near, wide = (each[first:last, column].max() for each in (series.scores, scores, lasting))
            flags[first:last, column] = near >= label.confirm and (wide >= label.confirm or frame >= pathway.sure)
    return flags


def episodes(pathway: Pathway, series: Series, flags: NDArray[np.bool_]) -> list[Finding]:
    """Each scores its samples' mean, except that a mask's scores are areas and say nothing of confidence."""
    findings = []
    for column, name in enumerate(pathway.names):
        for first, last in series.runs(flags[:, column]):
            score = 1.0 if pathway.decoder == "masks" else round(float(series.scores[first:last, column].mean()), 4)
            findings.append(
                Finding(pathway.task, name, float(series.starts[first]), float(series.ends[last - 1]), score)
            )
    return findings
