"""The temporal stage: turns stored per-frame outputs into episodes, tracks and phases. It counts in seconds."""

from collections.abc import Sequence

import numpy as np

from perception.evidence import Coverage, Evidence
from perception.manifest import Manifest
from perception.spans import Spans
from perception.stage import TimedOutput
from perception.temporal.phases import phase_episodes
from perception.temporal.presence import Series, episodes, present
from perception.temporal.tracks import tracked_boxes

__all__ = ["interpret"]

MAX_BRIDGE = 300.0
"""A phase runs on through unusable frames for up to this many seconds, as when the lens is being cleaned."""


def interpret(
    manifest: Manifest, task: str, outputs: Sequence[TimedOutput], min_score: float | None = None
) -> Evidence:
    """One task's evidence from its outputs, which may have gaps.

    `min_score` replaces the thresholds and the smoothing. Masks and phases have no such score, and ignore it.
    """
    pathways = manifest.pathways_of(task).values()
    usable = sorted(((each.start, each.end, each.output) for each in outputs if each.output), key=lambda each: each[0])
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
        if pathway.decoder == "phases":
            evidence.findings += phase_episodes(pathway, series, seen)
            continue
        shown = present(pathway, series)
        raw = min_score is not None and pathway.decoder != "masks"
        evidence.findings += episodes(pathway, series, own >= (min_score or 0.0) if raw else shown)
        if pathway.decoder == "boxes":
            evidence.shapes += tracked_boxes(pathway, series, [frame.boxes for frame in frames], shown, min_score)
    evidence.findings.sort(key=lambda finding: finding.start)
    return evidence


def _bridged(seen: Spans, unusable: Spans) -> Spans:
    """The unusable spans that a phase runs through. At either end of the footage, a glimpse cannot carry a long one."""
    bridged = []
    for start, end in unusable:
        sides = bool(seen.within(start - 0.01, start)) + bool(seen.within(end, end + 0.01))
        if end - start <= MAX_BRIDGE and (sides == 2 or (sides == 1 and end - start <= seen.duration)):
            bridged.append((start, end))
    return Spans(bridged)
