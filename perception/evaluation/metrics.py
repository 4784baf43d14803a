"""The field's metrics as plain functions. Scores run from 0 to 1.

A class without a positive example cannot be scored. It is listed as unscored, and never counts as 0 or 1 in a mean.
"""

import contextlib
import io
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import average_precision_score, f1_score

from perception.datasets.sample import IGNORE, LabelledBox
from perception.stage import Candidate

Overlap = dict[str, NDArray[np.int64]]
"""For each class, the pixels that are in both masks, in the true one and in the predicted one."""


@dataclass(frozen=True, slots=True)
class Score:
    """A mean over classes; NaN if none could be scored."""

    value: float
    per_class: dict[str, float]
    unscored: tuple[str, ...] = ()

    @classmethod
    def mean(cls, labels: Iterable[str], per_class: Mapping[str, float]) -> Self:
        unscored = tuple(label for label in labels if label not in per_class)
        return cls(fmean(per_class.values()) if per_class else math.nan, dict(per_class), unscored)


def overlap(truth: NDArray[np.uint8], classes: Sequence[str], predicted: Mapping[str, NDArray[np.bool_]]) -> Overlap:
    """Count one frame. `truth` indexes `classes`; a class that `predicted` lacks was not found."""
    if (stray := truth[(truth >= len(classes)) & (truth != IGNORE)]).size:
        raise ValueError(f"the mask holds {stray[0]}, which is neither a class nor {IGNORE}")
    scored, nothing = truth != IGNORE, np.zeros(truth.shape, bool)
    counts = {}
    for index, label in enumerate(classes[1:], 1):
        true, found = truth == index, predicted.get(label, nothing) & scored
        counts[label] = np.array([np.count_nonzero(pixels) for pixels in (true & found, true, found)])
    return counts


def dice(frames: Iterable[Overlap], labels: Sequence[str]) -> Score:
    """Dice per class over the pixels of all frames together."""
    totals = sum(
        (np.array([frame.get(label, (0, 0, 0)) for label in labels]) for frame in frames), np.zeros((len(labels), 3))
    )
    return Score.mean(
        labels,
        {
            label: float(2 * both / (true + found))
            for label, (both, true, found) in zip(labels, totals, strict=True)
            if true
        },
    )


def ap50(
    truth: Sequence[Sequence[LabelledBox]], predicted: Sequence[Sequence[Candidate]], labels: Sequence[str]
) -> Score:
    """COCO's average precision at IoU 0.5, from each frame's true and predicted boxes."""
    with contextlib.redirect_stdout(io.StringIO()):  # pycocotools prints its progress.
        evaluation = COCOeval(_as_coco(truth, labels), _as_coco(predicted, labels), "bbox")
        evaluation.params.iouThrs, evaluation.params.maxDets = np.array([0.5]), [100]
        evaluation.params.areaRng, evaluation.params.areaRngLbl = [[0, math.inf]], ["all"]
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval["precision"][0, :, :, 0, 0].mean(axis=0)
    return Score.mean(labels, {label: float(ap) for label, ap in zip(labels, precision, strict=True) if ap >= 0})


def _as_coco(frames: Sequence[Sequence[Any]], labels: Sequence[str]) -> COCO:
    boxes = [(frame, item) for frame, items in enumerate(frames) for item in items if item.label in labels]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": frame} for frame in range(len(frames))],
        "categories": [{"id": index} for index in range(len(labels))],
        "annotations": [
            {
                "id": number,  # From 1: COCOeval reads id 0 as "unmatched".
                "image_id": frame,
                "category_id": labels.index(item.label),
                "bbox": [*item.box[:2], item.box[2] - item.box[0], item.box[3] - item.box[1]],
                "score": getattr(item, "score", 1.0),
                "area": 1,
                "iscrowd": 0,
            }
            for number, (frame, item) in enumerate(boxes, 1)
        ],
    }
    coco.createIndex()
    return coco


def average_precision(videos: Iterable[tuple[ArrayLike, ArrayLike]], labels: Sequence[str]) -> Score:
    """Video-wise AP from each video's (flags, scores), both frames x labels: over videos per class, then classes."""
    by_label: dict[str, list[float]] = {label: [] for label in labels}
    for flags, scores in videos:
        for label, true, score in zip(labels, np.asarray(flags).T, np.asarray(scores).T, strict=True):
            if (true > 0).any():
                by_label[label].append(average_precision_score(true[true >= 0], score[true >= 0]))
    return Score.mean(labels, {label: fmean(values) for label, values in by_label.items() if values})


def triplet_ap(
    videos: Iterable[tuple[ArrayLike, ArrayLike]],
    triplets: Sequence[str],
    component: Literal["ivt", "i", "v", "t", "iv", "it"] = "ivt",
) -> Score:
    """AP_IVT, or a component's AP, as ivtmetrics defines them: a part scores as the best triplet that holds it."""
    parts = np.array([",".join(name.split(",")["ivt".index(letter)] for letter in component) for name in triplets])
    names = list(dict.fromkeys(parts.tolist()))

    def best(values: ArrayLike) -> NDArray[Any]:
        return np.stack([np.asarray(values)[:, parts == name].max(axis=1) for name in names], axis=1)

    return average_precision(((best(flags), best(scores)) for flags, scores in videos), names)


def label_f1(flags: ArrayLike, predicted: ArrayLike, labels: Sequence[str]) -> Score:
    """Macro F1 over frames, for events and presence. Both are frames x labels; a flag of -1 is not scored."""
    columns = zip(labels, np.asarray(flags).T, np.asarray(predicted, bool).T, strict=True)
    return Score.mean(
        labels,
        {
            label: float(f1_score(true[true >= 0] > 0, found[true >= 0]))
            for label, true, found in columns
            if (true > 0).any()
        },
    )


def phase_accuracy(truth: Sequence[Hashable], predicted: Sequence[Hashable]) -> float:
    return fmean(true == found for true, found in zip(truth, predicted, strict=True))


def phase_f1(truth: Sequence[Hashable], predicted: Sequence[Hashable]) -> Score:
    """One video's macro F1 over the phases that it has. A prediction of None is a miss."""
    true, found = [str(label) for label in truth], [str(label) for label in predicted]
    labels = list(dict.fromkeys(true))
    return Score.mean(
        labels, dict(zip(labels, f1_score(true, found, labels=labels, average=None).tolist(), strict=True))
    )


def relax(
    truth: Sequence[Hashable], predicted: Sequence[Hashable], times: Sequence[float], tolerance: float = 10.0
) -> list[Hashable]:
    """Predictions with a switch that is up to `tolerance` seconds early or late forgiven, to score as usual."""
    forgiven, seconds = list(predicted), np.asarray(times)
    for change in (index for index in range(1, len(truth)) if truth[index] != truth[index - 1]):
        pair = (truth[change - 1], truth[change])
        for index in range(*np.searchsorted(seconds, [seconds[change] - tolerance, seconds[change] + tolerance])):
            if truth[index] in pair and predicted[index] in pair:
                forgiven[index] = truth[index]
    return forgiven


def first_appearance(
    truth: Mapping[str, float | None], predicted: Mapping[str, float | None], tolerance: float = 30.0
) -> Score:
    """1 for a label first seen within `tolerance` seconds of the truth, or rightly never seen (None); else 0."""

    def hit(true: float | None, found: float | None) -> bool:
        return true == found if true is None or found is None else abs(true - found) <= tolerance

    return Score.mean(truth, {label: float(hit(time, predicted.get(label))) for label, time in truth.items()})
