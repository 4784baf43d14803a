"""The temporal stage: turns stored per-frame outputs into episodes, tracks and phases. It counts in seconds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from perception.evidence import Coverage, Evidence, Finding
from perception.manifest import Manifest, Pathway
from perception.spans import Spans
from perception.stage import TaskOutput, TimedOutput
from perception.temporal.phases import read_phases, read_stills
from perception.temporal.presence import read_presence
from perception.temporal.series import Reading, Series
from perception.temporal.tracks import BoxTracker

__all__ = ["glimpses", "interpret", "read_samples"]

MAX_BRIDGE = 300.0
"""A phase runs on through unusable frames for up to this many seconds, as when the lens is being cleaned."""
GLIMPSE = 5.0
"""A camera does not go in and out again within so many seconds. Such frames only slipped through the gate."""


def interpret(
    manifest: Manifest, task: str, outputs: Sequence[TimedOutput], min_score: float | None = None
) -> Evidence:
    """One task's evidence from its outputs, which may have gaps.

    `min_score` replaces the calibration, the thresholds and the smoothing. Masks and phases have no such score, so
    with it they give their best guess.
    """
    pathways = manifest.pathways_of(task).values()
    usable = sorted(((each.start, each.end, each.output) for each in outputs if each.output), key=lambda each: each[0])
    if slipped := glimpses([(each.start, each.end, bool(each.output)) for each in outputs]):
        usable = [each for each in usable if each[0] not in slipped]
    seen = Spans((start, end) for start, end, _ in usable)
    unusable = Spans((each.start, each.end) for each in outputs) - seen
    if manifest.needs_whole_case(task):
        bridged = _bridged(seen, unusable)
        seen, unusable = seen | bridged, unusable - bridged
    evidence = Evidence(labels={task: manifest.labels[task]})
    evidence.coverage += [Coverage(task, start, end) for start, end in seen]
    evidence.coverage += [Coverage(task, start, end, "unusable") for start, end in unusable]
    evidence.coverage.sort(key=lambda coverage: coverage.start)
    if not usable:
        return evidence

    starts, ends, frames = zip(*usable, strict=True)
    scores = np.array([frame.scores for frame in frames])
    columns = np.cumsum([pathway.score_count for pathway in pathways])[:-1]
    for pathway, own in zip(pathways, np.split(scores, columns, axis=1), strict=True):
        series = Series(np.array(starts), np.array(ends), own)
        if min_score is not None:
            pathway = pathway.model_copy(update={"bands": None})
        if pathway.decoder == "phases":
            evidence.findings += _within(read_phases(pathway, series, seen).findings(pathway), seen)
        else:
            _add_presence(evidence, pathway, series, frames, min_score)
    evidence.findings.sort(key=lambda finding: finding.start)
    return evidence


def glimpses(samples: Sequence[tuple[float, float, bool]]) -> Spans:
    """From each sample's span and whether it is usable, the brief usable stretches between long unusable ones."""
    usable = Spans((start, end) for start, end, is_usable in samples if is_usable)
    away = [run for run in Spans(each[:2] for each in samples) - usable if run[1] - run[0] > GLIMPSE]
    return usable & Spans((left, right) for (_, left), (right, _) in pairwise(away) if right - left <= GLIMPSE)


def read_samples(pathway: Pathway, series: Series) -> Reading:
    """The bands at each sample, to compare with its labels."""
    if pathway.decoder != "phases":
        return read_presence(pathway, series)
    if series.are_stills:
        return read_stills(pathway, series)
    seconds = read_phases(pathway, series, Spans.of(series.starts[0], series.ends[-1]))
    rows = (series.starts - seconds.series.starts[0]).astype(int)
    return Reading(replace(series, scores=seconds.series.scores[rows]), seconds.present[rows], seconds.unsure[rows])


def _within(findings: Sequence[Finding], spans: Spans) -> list[Finding]:
    parts = ((each, span) for each in findings for span in spans.within(each.start, each.end))
    return [replace(each, start=start, end=end) for each, (start, end) in parts]


def _add_presence(
    evidence: Evidence, pathway: Pathway, series: Series, frames: Sequence[TaskOutput], min_score: float | None
) -> None:
    reading = read_presence(pathway, series)
    if pathway.decoder == "boxes":
        tracker, possible = BoxTracker(pathway, min_score), reading.present | reading.unsure
        for start, end, frame, row in zip(series.starts.tolist(), series.ends.tolist(), frames, possible, strict=True):
            evidence.shapes += tracker.follow(start, end, frame.boxes, row)
    if min_score is not None and pathway.decoder != "masks":
        reading = replace(reading, present=series.scores >= min_score)
    evidence.findings += reading.findings(pathway)


def _bridged(seen: Spans, unusable: Spans) -> Spans:
    """The unusable spans that a phase runs through. At either end of the footage, a glimpse cannot carry a long one."""
    bridged = []
    for start, end in unusable:
        sides = bool(seen.within(start - 0.01, start)) + bool(seen.within(end, end + 0.01))
        if end - start <= MAX_BRIDGE and (sides == 2 or (sides == 1 and end - start <= seen.duration)):
            bridged.append((start, end))
    return Spans(bridged)
