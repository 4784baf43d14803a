"""Decides when each label is present. One false frame must not turn "was it used?" into yes."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from perception.manifest import Pathway
from perception.temporal.series import Reading, Series, smooth

_LASTING = 4.0  # seconds
_EXTREME_SCORE, _EXTREME_AREA = 0.01, 5e-5
"""Beyond these, a score says no more: what is missed there is missed outright, and would flatten the whole curve."""


def read_presence(pathway: Pathway, series: Series) -> Reading:
    """Without calibration, every sighting is present and nothing is unsure."""
    sighted = sightings(pathway, series)
    if pathway.bands is None:
        # A mask's scores are areas, and say nothing of confidence.
        scores = np.ones_like(series.scores) if pathway.decoder == "masks" else series.scores
        return Reading(replace(series, scores=scores), sighted, np.zeros_like(sighted))
    chances = expit(log_odds(pathway, series) @ pathway.slopes + [label.offset for label in pathway.labels])
    present = sighted & (chances >= pathway.bands.present)
    return Reading(replace(series, scores=chances), present, ~present & (chances >= pathway.bands.absent))


def log_odds(pathway: Pathway, series: Series) -> NDArray[np.float64]:
    """Samples x labels x 2: the scores under the pathway's own window, and under one that a brief alarm fades in."""
    windows = np.stack([smooth(series, pathway.smoothing), smooth(series, _LASTING)], axis=2)
    least = _EXTREME_AREA if pathway.decoder == "masks" else _EXTREME_SCORE
    return logit(windows.clip(least, 1 - least))


def sightings(pathway: Pathway, series: Series) -> NDArray[np.bool_]:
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
