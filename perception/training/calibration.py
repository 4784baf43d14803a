"""Turns a trained pathway's scores into probabilities and bands, and finds out which labels may be stated.

All of it is fitted on operations that the weights never saw. A label is then judged by cross-validation: each
operation is read with a fit that was made without it.
"""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from perception.evaluation import metrics
from perception.evaluation.reliability import records
from perception.manifest import LabelSpec, Limits, Pathway, Record
from perception.temporal import read_samples
from perception.temporal.presence import log_odds
from perception.training.held_out import HeldOut
from perception.training.margins import with_margins
from perception.training.phase_weights import with_weights
from perception.training.recipe import Calibration

log = logging.getLogger(__name__)

MIN_FRAMES = 5
"""Held-out frames that a label must be right on to be validated, or be in to be ruled out."""
MIN_DICE, MAX_MISSED = 0.5, 0.25

_FOLDS = 8
_LEAST_AREA = 0.002
_SLOPES, _OFFSETS = 4.0, 10.0
"""How strongly the slopes are drawn to leaving a score as it is, and each label's offset to the task's."""


def calibrate(pathway: Pathway, settings: Calibration, held: HeldOut) -> Pathway:
    bands = Limits(absent=settings.absent, present=settings.precision)
    pathway = pathway.model_copy(update={"smoothing": settings.smoothing, "sure": settings.sure, "bands": bands})
    whole = _fitted(pathway, settings, held)
    present, unsure = np.zeros((2, *held.truth.shape), bool)
    folds = [held.operations[first::_FOLDS] for first in range(min(_FOLDS, len(held.operations)))]
    for fold in folds:
        others, rows = held.rows_of(set(held.operations) - set(fold)), held.rows_of(fold)
        fitted = _fitted(pathway, settings, held.only(others)) if len(others) else whole
        present[rows], unsure[rows] = _bands(fitted, held.only(rows))
    dice = metrics.dice(held.overlaps, pathway.names).per_class
    labels = [
        _judged(label, record, settings, dice.get(label.name, 0.0) if pathway.decoder == "masks" else 1.0)
        for label, record in zip(whole.labels, records(held.truth, present, unsure), strict=True)
    ]
    stated = ", ".join(label.name for label in labels if label.validated) or "none"
    log.info("%s, calibrated on %d operations. Validated: %s", pathway.task, len(held.operations), stated)
    return with_margins(whole.model_copy(update={"labels": labels, "calibrated_on": held.operations}), held)


def _judged(label: LabelSpec, record: Record, settings: Calibration, dice: float) -> LabelSpec:
    right = round(record.frames * (record.recall or 0))
    # Laplace's rule of succession, so that a few lucky frames are not enough.
    missed = (round(record.frames * (record.missed or 0)) + 1) / (record.frames + 2)
    changes = {
        "record": record,
        "validated": right >= MIN_FRAMES and (record.precision or 0) >= settings.precision and dice >= MIN_DICE,
        "rules_out": record.frames >= MIN_FRAMES and missed <= MAX_MISSED,
        "procedures": () if label.name in settings.any_procedure else label.procedures,
    }
    return label.model_copy(update=changes)


def _bands(pathway: Pathway, held: HeldOut) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    reading = read_samples(pathway, held.stills)
    for rows, series in held.recordings:
        own = read_samples(pathway, series)
        reading.present[rows], reading.unsure[rows] = own.present, own.unsure
    return reading.present, reading.unsure


def _fitted(pathway: Pathway, settings: Calibration, held: HeldOut) -> Pathway:
    if pathway.decoder == "phases":
        return with_weights(pathway, held)
    inputs = log_odds(pathway, held.stills)
    for rows, series in held.recordings:
        inputs[rows] = log_odds(pathway, series)
    slopes, offsets = _logistic(inputs, held.truth)
    labels = []
    for label, offset in zip(pathway.labels, offsets, strict=True):
        even = float(expit(-offset / sum(slopes)))
        threshold = _LEAST_AREA if pathway.decoder == "masks" else round(even, 4)
        confirm = round(threshold + settings.confirm * (1 - threshold), 3) if settings.confirm else 0.0
        labels.append(label.model_copy(update={"offset": offset, "threshold": threshold, "confirm": confirm}))
    return pathway.model_copy(update={"slopes": tuple(slopes), "labels": labels})


def _logistic(inputs: NDArray[np.float64], truth: NDArray[np.float32]) -> tuple[Sequence[float], Sequence[float]]:
    """Platt's scaling with slopes that all labels share, so that a rare label borrows from the others."""
    known, signs = truth >= 0, 2.0 * truth - 1

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        slopes, common, own = weights[:2], weights[2], weights[3:]
        margins = signs * (inputs @ slopes + common + own)
        errors = -signs * expit(-margins) * known
        penalty = _SLOPES * np.square(slopes - 0.5).sum() + _OFFSETS * np.square(own).sum() + 0.1 * common**2
        gradient = [
            np.einsum("fl,flk->k", errors, inputs) + _SLOPES * (slopes - 0.5),
            [errors.sum() + 0.1 * common],
            errors.sum(axis=0) + _OFFSETS * own,
        ]
        return penalty / 2 - log_expit(margins)[known].sum(), np.concatenate(gradient)

    start = np.concatenate([[0.5, 0.5], np.zeros(1 + truth.shape[1])])
    # A higher score must never be less likely.
    found = minimize(loss, start, jac=True, bounds=[(0.01, None)] * 2 + [(None, None)] * (len(start) - 2)).x
    return found[:2].round(3).tolist(), (found[2] + found[3:]).round(3).tolist()
