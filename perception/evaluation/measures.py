"""Which metrics a dataset's labels allow, and the protocol of each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from perception.datasets import Sample
from perception.evaluation import metrics
from perception.evaluation.live import LivePass
from perception.evaluation.metrics import Score
from perception.evaluation.passes import VideoPass
from perception.evidence import DETECTION, EVENT, PHASE, SEGMENTATION, TRIPLET

Passes = Sequence[VideoPass]

SUBSETS = {
    ("cholecseg8k", SEGMENTATION): (
        "7 common classes",
        ("abdominal_wall", "liver", "gastrointestinal_tract", "fat", "grasper", "hook", "gallbladder"),
    ),
    ("cholect45", EVENT): ("clipping and cutting", ("clipping", "cutting")),
    ("cholect50", EVENT): ("clipping and cutting", ("clipping", "cutting")),
}
"""Classes that occur in enough of a dataset's operations to be worth a score of their own."""


@dataclass(frozen=True, slots=True)
class Measure:
    metric: str
    protocol: str
    score: Callable[[Passes], Score]
    note: Callable[[Passes], str] | None = None


def labelled(samples: Sequence[Sample]) -> dict[str, list[str]]:
    """The labels that samples state, by task."""
    stated: dict[str, dict[str, Any]] = {}
    for sample in samples:
        for task, flags in sample.labels.items():
            stated.setdefault(task, {}).update(flags)
        if sample.mask is not None:
            stated.setdefault(SEGMENTATION, {}).update(dict.fromkeys(sample.mask.classes[1:]))
    return {task: list(labels) for task, labels in stated.items()}


def is_phased(video: VideoPass, task: str) -> bool:
    return task == PHASE or video.manifest.needs_whole_case(task)


def measures(dataset: str, task: str, labels: list[str], passes: Passes) -> Iterator[Measure]:
    if subset := SUBSETS.get((dataset, task)):
        yield from _measures(task, list(subset[1]), passes, f", {subset[0]}")
    yield from _measures(task, labels, passes, ", all classes" if subset else "")


def _measures(task: str, labels: list[str], passes: Passes, classes: str) -> Iterator[Measure]:
    recorded = [video.step is not None for video in passes]
    moments = "every labelled second" if all(recorded) else "timelines and stills" if any(recorded) else "stills"
    if task == SEGMENTATION:
        yield Measure(f"Dice{classes}", "pixels pooled over frames", partial(_dice, labels))
    elif task == TRIPLET:
        for part in ("ivt", "i", "v", "t"):
            yield Measure(f"AP_{part.upper()}", "video-wise, as ivtmetrics", partial(_triplet_ap, labels, part))
    elif is_phased(passes[0], task):
        strict = partial(_phase_f1, task, labels, 0)
        yield Measure("macro F1", f"strict, mean of videos, {moments}", strict, lambda each: _lost(strict(each)))
        if all(recorded):
            yield Measure("relaxed macro F1", "10 s relaxed, mean of videos", partial(_phase_f1, task, labels, 10))
            yield Measure("accuracy", "strict, mean of videos", partial(_phase_accuracy, task, labels))
            yield Measure("causal macro F1", "strict, mean of videos, as if live", partial(_causal_f1, task, labels))
    elif task == DETECTION and any(frame.boxes is not None for video in passes for frame in video.frames):
        yield Measure("AP50", "COCO, 101 points", partial(_ap50, labels))
    else:
        name = "presence F1" if task == DETECTION else "F1"
        yield Measure(f"{name}{classes}", f"macro, {moments}", partial(_timeline_f1, task, labels))
        if any(video.step and len(video.frames) < len(video.samples) - 1 for video in passes):
            yield Measure(f"{name} at frames{classes}", "macro, analysed frames only", partial(_frame_f1, task, labels))
        if task == DETECTION and all(recorded):
            yield Measure("first appearance", "within 30 s", partial(_first, labels), partial(_first_note, labels))
        if task not in (DETECTION, EVENT):
            yield Measure(f"mAP{classes}", "frames pooled", partial(_mean_ap, task, labels))


def _dice(labels: list[str], passes: Passes) -> Score:
    return metrics.dice((counts for video in passes for counts in video.overlaps.values()), labels)


def _ap50(labels: list[str], passes: Passes) -> Score:
    pairs = [(f.boxes, video.boxes(i)) for video in passes for i, f in enumerate(video.frames) if f.boxes is not None]
    return metrics.ap50([true for true, _ in pairs], [found for _, found in pairs], labels)


def _triplet_ap(labels: list[str], part: Any, passes: Passes) -> Score:
    videos = ((video.flags(TRIPLET, labels), video.scores(TRIPLET, labels)) for video in passes)
    return metrics.triplet_ap(videos, labels, part)


def _mean_ap(task: str, labels: list[str], passes: Passes) -> Score:
    flags, scores = _pooled([(video.flags(task, labels), video.scores(task, labels)) for video in passes])
    return metrics.average_precision([(flags, scores)], labels)


def _frame_f1(task: str, labels: list[str], passes: Passes) -> Score:
    flags, found = _pooled([(video.flags(task, labels), video.present(task, labels)) for video in passes])
    return metrics.label_f1(flags, found, labels)


def _timeline_f1(task: str, labels: list[str], passes: Passes) -> Score:
    _, flags, found = _pooled([video.timeline(task, labels) for video in passes])
    return metrics.label_f1(flags, found, labels)


def _pooled(videos: Sequence[tuple[Any, ...]]) -> list[Any]:
    return [np.concatenate(arrays) for arrays in zip(*videos, strict=True)]


def _phases(task: str, labels: list[str], tolerance: float, passes: Passes) -> Iterator[tuple[list[Any], list[Any]]]:
    for video in passes:
        times, flags, found = video.timeline(task, labels)
        if (stated := (flags > 0).any(axis=1)).any():
            truth = [labels[row.argmax()] for row in flags[stated]]
            predicted = [labels[row.argmax()] if row.any() else None for row in found[stated]]
            yield truth, metrics.relax(truth, predicted, times[stated].tolist(), tolerance)


def _phase_f1(task: str, labels: list[str], tolerance: float, passes: Passes) -> Score:
    return _mean_of_videos(labels, [metrics.phase_f1(*pair) for pair in _phases(task, labels, tolerance, passes)])


def _causal_f1(task: str, labels: list[str], passes: Passes) -> Score:
    return _phase_f1(task, labels, 0, [LivePass.of(video) for video in passes])


def _lost(score: Score) -> str:
    """A good mean can hide a phase that is never found."""
    return "loses " + (", ".join(label for label, value in score.per_class.items() if not value) or "none")


def _phase_accuracy(task: str, labels: list[str], passes: Passes) -> Score:
    videos = [Score(metrics.phase_accuracy(*pair), {}) for pair in _phases(task, labels, 0, passes)]
    return _mean_of_videos([], videos)


def _mean_of_videos(labels: list[str], videos: list[Score]) -> Score:
    values = {label: [video.per_class[label] for video in videos if label in video.per_class] for label in labels}
    classes = Score.mean(labels, {label: fmean(each) for label, each in values.items() if each})
    return Score(fmean(video.value for video in videos), classes.per_class, classes.unscored) if videos else classes


def _first_in(labels: list[str], video: VideoPass) -> Score:
    times, flags, _ = video.timeline(DETECTION, labels)
    truth = {
        label: float(times[column.argmax()]) if (column > 0).any() else None
        for label, column in zip(labels, flags.T, strict=True)
        if (column >= 0).any()
    }
    return metrics.first_appearance(truth, {name: at.start for name, at in video.episodes(DETECTION).items() if at})


def _first(labels: list[str], passes: Passes) -> Score:
    return _mean_of_videos(labels, [_first_in(labels, video) for video in passes])


def _first_note(labels: list[str], passes: Passes) -> str:
    hits = [hit for video in passes for hit in _first_in(labels, video).per_class.values()]
    return f"{sum(hits):.0f} of {len(hits)}"
