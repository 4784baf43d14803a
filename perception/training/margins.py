"""Measures how far boxes and masks are off, and when a second box is a second instrument."""

from collections.abc import Iterator

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from perception.evidence import Box
from perception.manifest import LabelSpec, Limits, Pathway
from perception.stage import Candidate
from perception.temporal.tracks import distinct
from perception.training.held_out import HeldOut

_HELD = 0.9
"""The share of shapes that a margin holds."""
_OWN_MARGIN = 50
"""With this many shapes, a label's margin is half its own and half the task's."""
_ENOUGH_FRAMES = 20
_NEVER = 2.0


def with_margins(pathway: Pathway, held: HeldOut) -> Pathway:
    measure = _area_errors if pathway.decoder == "masks" else _centre_errors
    errors = [list(measure(label.name, held)) for label in pathway.labels]
    if not any(errors):
        return pathway
    common, labels = np.quantile(np.concatenate(errors), _HELD), []
    for label, own in zip(pathway.labels, errors, strict=True):
        spread = common + (np.quantile(own or [0], _HELD) - common) * len(own) / (len(own) + _OWN_MARGIN)
        changes = {"spread": round(float(spread), 3), "further": _further(label, pathway, held)}
        labels.append(label.model_copy(update=changes))
    return pathway.model_copy(update={"labels": labels})


def _area_errors(name: str, held: HeldOut) -> Iterator[float]:
    """Errors grow with a shape's own doubt, so each is taken relative to that."""
    for output, counts in zip(held.outputs, held.overlaps, strict=True):
        for region in (each for each in output.masks if each.label == name):
            _, true, found = counts.get(name, (0, 0, 0))
            if true and found:
                yield abs(np.log(true / found)) / max(1 - region.score, 0.01)


def _centre_errors(name: str, held: HeldOut) -> Iterator[float]:
    for true, found in _boxes(name, held):
        centre = _centre(found[0].box)
        yield from min((abs(_centre(box) - centre) for box in true), key=max) / max(1 - found[0].score, 0.01)


def _further(label: LabelSpec, pathway: Pathway, held: HeldOut) -> Limits:
    """The scores at which a second box reaches the pathway's bands."""
    frames = list(_boxes(label.name, held))
    scores = [[found[1].score if len(found) > 1 else 0.0] for _, found in frames]
    several = [len(true) > 1 for true, _ in frames]
    if len(frames) < _ENOUGH_FRAMES or all(several) or pathway.bands is None:
        return label.further
    if not any(several):
        return Limits(absent=_NEVER, present=_NEVER)
    fit = LogisticRegression(C=100).fit(scores, several)
    if (slope := fit.coef_.item()) <= 0:
        return Limits(absent=0.0, present=_NEVER)
    absent, present = ((logit([pathway.bands.absent, pathway.bands.present]) - fit.intercept_) / slope).round(3)
    return Limits(absent=absent, present=present)


def _boxes(name: str, held: HeldOut) -> Iterator[tuple[list[Box], list[Candidate]]]:
    """The true and the found boxes of each frame that has both."""
    for sample, output in zip(held.samples, held.outputs, strict=True):
        true = [each.box for each in sample.boxes or () if each.label == name]
        if true and (found := distinct([each for each in output.boxes if each.label == name])):
            yield true, found


def _centre(box: Box) -> np.ndarray:
    return np.reshape(box, (2, 2)).mean(axis=0)
