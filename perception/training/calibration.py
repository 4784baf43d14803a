"""Fits what the temporal stage needs to a trained pathway's validation outputs, and marks the labels that held up."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from perception.datasets import Sample
from perception.evaluation import metrics
from perception.manifest import LabelSpec, Pathway
from perception.stage import TaskOutput
from perception.temporal.phases import phase_chances
from perception.temporal.presence import Series, present
from perception.training.corpus import Corpus
from perception.training.examples import Examples
from perception.training.phase_model import fit_phase_model
from perception.training.recipe import Calibration
from perception.training.validation import known_flags, overlaps

log = logging.getLogger(__name__)

MIN_POSITIVES, MIN_SCORE = 5, 0.5
"""A label is validated if this many held-out frames show it, and its F1 or Dice on them reaches this."""

_THRESHOLDS = np.arange(0.15, 0.91, 0.05).round(2).tolist()
_AREAS = [0.001, 0.002, 0.004, 0.008]
_WEIGHTS = [0.02, 0.04, 0.08, 0.16, 0.32]
_MAX_STEP = 5.0  # seconds
_OWN_THRESHOLD = 40
"""With this many positive frames, a label's threshold is half its own best and half the one that suits all labels."""


def calibrate(examples: Examples, settings: Calibration, outputs: Sequence[TaskOutput], corpus: Corpus) -> Pathway:
    pathway = examples.pathway.model_copy(update={"smoothing": settings.smoothing, "sure": settings.sure})
    if pathway.decoder == "masks":
        labels = _mask_labels(pathway, examples.val, outputs)
    elif pathway.decoder == "phases":
        pathway = pathway.model_copy(update={"phase_model": fit_phase_model(pathway, corpus.timelines("train"))})
        pathway, labels = _phase_labels(pathway, examples.val, outputs)
    else:
        labels = _presence_labels(pathway, examples.val, outputs, settings.confirm)
    general = {"procedures": ()}
    labels = [each.model_copy(update=general) if each.name in settings.any_procedure else each for each in labels]
    return pathway.model_copy(update={"labels": labels})


def _marked(pathway: Pathway, score: metrics.Score, positives: Sequence[int], measure: str) -> list[LabelSpec]:
    figures = ", ".join(f"{name} {100 * value:.0f}" for name, value in score.per_class.items())
    log.info("%s, calibrated: validation %s %.1f (%s)", pathway.task, measure, 100 * score.value, figures)
    held_up = [
        count >= MIN_POSITIVES and score.per_class.get(name, 0) >= MIN_SCORE
        for name, count in zip(pathway.names, positives, strict=True)
    ]
    return [label.model_copy(update={"validated": bool(ok)}) for label, ok in zip(pathway.labels, held_up, strict=True)]


def _with_thresholds(pathway: Pathway, thresholds: Sequence[float], confirm: float = 0.0) -> Pathway:
    labels = [
        label.model_copy(
            update={
                "threshold": threshold,
                "confirm": round(threshold + confirm * (1 - threshold), 3) if confirm else 0.0,
            }
        )
        for label, threshold in zip(pathway.labels, thresholds, strict=True)
    ]
    return pathway.model_copy(update={"labels": labels})


def _presence_labels(
    pathway: Pathway, val: Sequence[Sample], outputs: Sequence[TaskOutput], confirm: float
) -> list[LabelSpec]:
    truth, names = known_flags(pathway, val), pathway.names
    stretches = _stretches(val, outputs)

    def f1(thresholds: Sequence[float]) -> metrics.Score:
        tried, found = _with_thresholds(pathway, thresholds, confirm), np.zeros(truth.shape, bool)
        for rows, series in stretches:
            found[rows] = present(tried, series)
        return metrics.label_f1(truth, found, names)

    scores = {threshold: f1([threshold] * len(names)) for threshold in _THRESHOLDS}
    common = _middle_of_best({threshold: np.nan_to_num(score.value) for threshold, score in scores.items()})
    positives, thresholds = (truth > 0).sum(axis=0), []
    for name, count in zip(names, positives, strict=True):
        own = _middle_of_best({threshold: score.per_class.get(name, 0.0) for threshold, score in scores.items()})
        thresholds.append(round(float(common + (own - common) * count / (count + _OWN_THRESHOLD)), 3))
    return _marked(_with_thresholds(pathway, thresholds, confirm), f1(thresholds), positives, "F1")


def _mask_labels(pathway: Pathway, val: Sequence[Sample], outputs: Sequence[TaskOutput]) -> list[LabelSpec]:
    """A label's threshold is the area that best tells frames that show it from frames that do not."""
    order = sorted(range(len(val)), key=lambda index: val[index].dataset)
    by_dataset = overlaps([val[index] for index in order], [outputs[index] for index in order])
    frames, names = [frame for each in by_dataset.values() for frame in each], pathway.names
    truth = np.array([[frame[name][1] > 0 if name in frame else -1 for name in names] for frame in frames], int)
    areas = np.array([outputs[index].scores for index in order])
    scores = {area: metrics.label_f1(truth, areas >= area, names).per_class for area in _AREAS}
    thresholds = [_middle_of_best({area: score.get(name, 0.0) for area, score in scores.items()}) for name in names]
    return _marked(_with_thresholds(pathway, thresholds), metrics.dice(frames, names), (truth > 0).sum(axis=0), "Dice")


def _phase_labels(
    pathway: Pathway, val: Sequence[Sample], outputs: Sequence[TaskOutput]
) -> tuple[Pathway, list[LabelSpec]]:
    """Weigh appearance against instruments by the probability that the true phases get, which is steadier than F1."""
    truth, names = known_flags(pathway, val).argmax(axis=1), pathway.names
    stretches = _stretches(val, outputs)

    def chances(tried: Pathway) -> NDArray[np.float64]:
        found = np.zeros((len(val), len(names)))
        for rows, series in stretches:
            seconds = np.arange(np.floor(series.starts[0]), np.ceil(series.ends[-1]) + 1)
            found[rows] = phase_chances(tried, series, seconds)[(series.starts - seconds[0]).astype(int)]
        return found

    def fit(tried: Pathway) -> float:
        right = np.log(chances(tried)[np.arange(len(val)), truth] + 0.05)
        return fmean(right[truth == phase].mean() for phase in set(truth.tolist()))

    if model := pathway.phase_model:
        pairs = ({"appearance_weight": a, "instrument_weight": b} for a, b in product(_WEIGHTS, repeat=2))
        pathway = max(
            (pathway.model_copy(update={"phase_model": model.model_copy(update=each)}) for each in pairs), key=fit
        )
    score = metrics.phase_f1([names[each] for each in truth], [names[each] for each in chances(pathway).argmax(axis=1)])
    return pathway, _marked(pathway, score, np.bincount(truth, minlength=len(names)).tolist(), "F1")


def _stretches(val: Sequence[Sample], outputs: Sequence[TaskOutput]) -> list[tuple[list[int], Series]]:
    """Each video's rows and their series. Evenly sampled frames cover their step; scattered ones cover a second."""
    videos = defaultdict(list)
    for row, sample in enumerate(val):
        videos[sample.dataset, sample.video, row if sample.time is None else None].append(row)
    stretches = []
    for rows in videos.values():
        rows.sort(key=lambda row: val[row].time or 0.0)
        starts = np.array([val[row].time or 0.0 for row in rows])
        gaps = np.diff(starts, append=np.inf).clip(min=1e-3)
        step = np.median(gaps) if np.median(gaps) <= _MAX_STEP else 1.0
        scores = np.array([outputs[row].scores for row in rows])
        stretches.append((rows, Series(starts, starts + np.minimum(gaps, step), scores)))
    return stretches


def _middle_of_best(scores: dict[float, float]) -> float:
    """Few frames make a ragged curve, so take the middle of its top rather than its peak."""
    top = [setting for setting, score in scores.items() if score >= max(scores.values()) - 0.01]
    return top[len(top) // 2]
