"""Weighs a frame's appearance and instruments so that the phases' posterior is a true probability."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np

from perception.manifest import Pathway
from perception.temporal import read_samples
from perception.temporal.phases import model_of
from perception.temporal.series import Series
from perception.training.held_out import HeldOut, Rows

_FOR_A_STILL = {"still_weights": list(product([0.45, 0.6, 0.8, 1.0], [0.15, 0.3, 0.45, 0.6, 1.0]))}
_FOR_A_SECOND = [0.01, 0.02, 0.04, 0.08]
_FOR_AN_OPERATION = {"appearance_weight": _FOR_A_SECOND, "instrument_weight": _FOR_A_SECOND}
_FOR_A_CLIP = {"bias": [0, 0.5, 0.75, 1, 1.5, 2, 3]}
_CLIP_SECONDS, _MOST_CLIPS = (30, 120), 60
_FLOOR = 0.002
"""Keeps one wrongly labelled stretch from deciding the fit."""

_Pieces = Sequence[tuple[Rows, Series]]


def with_weights(pathway: Pathway, held: HeldOut) -> Pathway:
    truth = held.truth.argmax(axis=1)

    def fit(tried: Pathway, pieces: _Pieces) -> float:
        chances = (read_samples(tried, series).series.scores[range(len(rows)), truth[rows]] for rows, series in pieces)
        return float(np.mean([np.log(each + _FLOOR).mean() for each in chances]))

    stills = [(np.arange(len(truth)), held.stills)]
    clips = [clip for length in _CLIP_SECONDS for clip in _clips(held, length)]
    rounds = (_FOR_AN_OPERATION, held.recordings), (_FOR_A_STILL, stills), (_FOR_A_CLIP, clips)
    for settings, pieces in rounds:
        pathway = _best(pathway, settings, partial(fit, pieces=pieces)) if pieces else pathway
    return pathway


def _best(pathway: Pathway, settings: Mapping[str, Sequence[object]], fit: Callable[[Pathway], float]) -> Pathway:
    """One setting at a time."""
    for name, values in settings.items():
        models = (model_of(pathway).model_copy(update={name: value}) for value in values)
        pathway = max((pathway.model_copy(update={"phase_model": model}) for model in models), key=fit)
    return pathway


def _clips(held: HeldOut, length: int) -> _Pieces:
    """The frames of a stretch, sharing its time. Scattered frames make clips too, so every operation has a part."""
    stretches = defaultdict(list)
    for row, sample in enumerate(held.samples):
        if sample.time is not None:
            stretches[sample.operation, sample.dataset, sample.time // length].append((sample.time, row))
    found = [sorted(frames) for _, frames in sorted(stretches.items()) if len(frames) > 1]
    clips = []
    for frames in found[:: 1 + len(found) // _MOST_CLIPS]:
        rows, edges = np.array([row for _, row in frames]), np.linspace(0, length, len(frames) + 1)
        clips.append((rows, Series(edges[:-1], edges[1:], held.stills.scores[rows])))
    return clips
