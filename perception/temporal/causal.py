"""The temporal stage for a live feed. It reads each sample from the past alone, and never takes a reading back.

It has the whole-case stage's calibration and bands. Its time and memory for a sample do not grow with the feed.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from operator import attrgetter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from perception.evidence import Coverage, Evidence
from perception.manifest import Manifest, Pathway
from perception.spans import EPSILON
from perception.stage import TimedOutput
from perception.temporal import GLIMPSE, MAX_BRIDGE
from perception.temporal.phases import FULLY_BIASED, banded, biases_of, model_of, transition_matrix, weighed
from perception.temporal.presence import read_presence
from perception.temporal.series import Reading, Series
from perception.temporal.tracks import BoxTracker

_WINDOW = 30.0
"""A label's presence is read from this many seconds, which is far more than smoothing reaches."""
_KEPT = 300.0
"""A skipped sample that is analysed within this many seconds still has its window."""
_LONGEST_SKIP = 10.0
"""For phases, a sample also stands for this many skipped seconds before it."""
_HOLES = 16
_FRESH = 2.0
"""The model discounts each second, since neighbouring frames say the same. Without the seconds that follow, it would
notice a change late. So about this many of the newest count once more, as much as a still does, in this reading only.
"""
_start = attrgetter("start")


class CausalStage(Protocol):
    def add(self, sample: TimedOutput, *, unbroken: bool = True) -> Evidence:
        """What the sample adds to the task's evidence. One that was skipped may come after later ones.

        It is `unbroken` if the feed ran on since the last sample, whether or not any were skipped.
        """


def causal_stage(manifest: Manifest, task: str) -> CausalStage:
    pathways = list(manifest.pathways_of(task).values())
    return _Phases(pathways[0]) if manifest.needs_whole_case(task) else _Presence(task, pathways)


def interpret_causally(manifest: Manifest, task: str, outputs: Iterable[TimedOutput]) -> Evidence:
    """What a live feed of these samples would have shown, sample by sample."""
    stage, whole = causal_stage(manifest, task), Evidence(labels={task: manifest.labels[task]})
    for added in map(stage.add, outputs):
        whole.coverage += added.coverage
        whole.findings += added.findings
        whole.shapes += added.shapes
    return whole


class _Presence:
    """Reads the sample as the last of a short recording."""

    def __init__(self, task: str, pathways: list[Pathway]) -> None:
        self._task, self._pathways = task, pathways
        self._columns = np.cumsum([pathway.score_count for pathway in pathways])[:-1]
        self._trackers = [BoxTracker(pathway) for pathway in pathways]
        self._recent: list[TimedOutput] = []
        self._away = 0.0, 0.0
        """The latest run of unusable samples."""

    def add(self, sample: TimedOutput, *, unbroken: bool = True) -> Evidence:
        evidence = Evidence(coverage=[_coverage(self._task, sample.start, sample.end, bool(sample.output))])
        left, back = self._away
        if not sample.output:
            if sample.start >= back - EPSILON:
                self._away = left if sample.start <= back + EPSILON else sample.start, sample.end
            return evidence
        may_be_glimpse = back - left > GLIMPSE and 0 < sample.end - back <= GLIMPSE
        del self._recent[: bisect_left(self._recent, sample.start - _KEPT, key=_start)]
        place = bisect_left(self._recent, sample.start, key=_start)
        is_late = place < len(self._recent)
        self._recent.insert(place, sample)
        window = self._recent[bisect_left(self._recent, sample.start - _WINDOW, key=_start) : place + 1]
        starts, ends = np.array([(each.start, each.end) for each in window]).T
        scores = np.split(np.array([each.output.scores for each in window if each.output]), self._columns, axis=1)
        for pathway, tracker, own in zip(self._pathways, self._trackers, scores, strict=True):
            reading = _last(read_presence(pathway, Series(starts, ends, own)))
            if may_be_glimpse:
                reading = Reading(reading.series, np.zeros_like(reading.present), reading.present | reading.unsure)
            evidence.findings += reading.findings(pathway)
            if pathway.decoder == "boxes":
                possible = (reading.present | reading.unsure)[0]
                boxes = (BoxTracker(pathway) if is_late else tracker).follow(
                    sample.start, sample.end, sample.output.boxes, possible
                )
                evidence.shapes += [replace(box, track=None) for box in boxes] if is_late else boxes
        return evidence


class _Phases:
    """Runs on through a few skipped samples. A longer hole gets a filter of its own, for samples that come late."""

    def __init__(self, pathway: Pathway) -> None:
        self._filter = _Filter(pathway)
        self._holes: deque[tuple[_Filter, float]] = deque(maxlen=_HOLES)
        """Each with its end."""

    def add(self, sample: TimedOutput, *, unbroken: bool = True) -> Evidence:
        skipped = sample.start - self._filter.time
        if skipped < -EPSILON:
            own = next((each for each, end in self._holes if each.time - EPSILON <= sample.start < end), None)
            return own.add(sample, sample.start) if own else Evidence()
        if skipped <= EPSILON or (unbroken and skipped <= _LONGEST_SKIP):
            return self._filter.add(sample, self._filter.time)
        self._holes.append((copy(self._filter), sample.start))
        return self._filter.add(sample, sample.start)


class _Filter:
    """The forward half of the whole-case stage's forward-backward algorithm. It changes no array in place."""

    def __init__(self, pathway: Pathway) -> None:
        self._pathway, self._model = pathway, model_of(pathway)
        self._transitions = transition_matrix(self._model)
        self._belief = np.array([self._model.start])
        self._fresh = np.zeros_like(self._belief)
        self.time = self._last_seen = self._seen = 0.0

    def add(self, sample: TimedOutput, start: float) -> Evidence:
        """The sample stands for the time from `start` on."""
        self._advance(start, 0.0)
        if sample.output:
            self._see(np.array([sample.output.scores]), start, sample.end)
        else:
            self._advance(sample.end, 0.0)
        is_known = sample.end - self._last_seen <= min(MAX_BRIDGE, self._seen)
        evidence = Evidence(coverage=[_coverage(self._pathway.task, start, sample.end, is_known)])
        if is_known:
            evidence.findings += self._read(start, sample.end).findings(self._pathway)
        return evidence

    def _read(self, start: float, end: float) -> Reading:
        belief = self._belief * np.exp(self._fresh - self._fresh.max())
        states = (belief / belief.sum(axis=1, keepdims=True)).mean(axis=0, keepdims=True)
        chances = states @ np.eye(len(self._pathway.labels))[self._model.phase]
        return banded(self._pathway, Series(np.array([start]), np.array([end]), chances))

    def _see(self, scores: NDArray[np.float64], start: float, end: float) -> None:
        model, length = self._model, end - start
        self._last_seen, self._seen = end, self._seen + length
        rates = weighed(self._pathway, scores, model.appearance_weight, model.instrument_weight)
        # A feed's first seconds are those of a clip, and no still: what misleads in them goes on misleading.
        biases = biases_of(model, max(self._seen, FULLY_BIASED))
        self._advance(end, length * (rates + model.appearance_weight * biases))
        as_a_still = weighed(self._pathway, scores, *model.still_weights) + model.still_weights[0] * biases
        self._fresh = self._fresh + (1 - math.exp(-length / _FRESH)) * as_a_still

    def _advance(self, until: float, evidence: NDArray[np.float64] | float) -> None:
        """The model steps once a second, and the log-likelihoods are shared out among the steps."""
        steps = math.ceil(until - EPSILON) - math.ceil(self.time - EPSILON)
        self._fresh = self._fresh * math.exp((self.time - until) / _FRESH)
        likelihood = np.exp((evidence - np.max(evidence)) / max(steps, 1))
        for step in range(max(steps, 1)):
            belief = (self._belief @ self._transitions if step < steps else self._belief) * likelihood
            self._belief = belief / belief.sum(axis=1, keepdims=True)
        self.time = until


def _last(reading: Reading) -> Reading:
    series = reading.series
    last = Series(series.starts[-1:], series.ends[-1:], series.scores[-1:])
    return Reading(last, reading.present[-1:], reading.unsure[-1:])


def _coverage(task: str, start: float, end: float, is_seen: bool) -> Coverage:
    return Coverage(task, start, end, "seen" if is_seen else "unusable")
