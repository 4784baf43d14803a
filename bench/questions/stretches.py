"""Facts about a stretch of an operation: durations, phase statistics, and what happened in which phase."""

from collections.abc import Iterator

import numpy as np

from bench.questions.fact import Fact, is_askable
from bench.questions.scenes import Seconds, Stretch
from perception.datasets.sample import STEP
from perception.evidence import DETECTION, EVENT, PHASE

_LEAST_SECONDS = 20
"""Anything shorter is within its own tolerance of nothing."""
_CLEAR_LEAD = 1.1


def facts_of_stretch(stretch: Stretch) -> Iterator[Fact]:
    for task in (PHASE, STEP):
        if stretch.lanes.get(task):
            yield from _periods(stretch, task)
    for label, seconds in _askable(stretch, EVENT).items():
        if _LEAST_SECONDS <= seconds.sum() < len(seconds):
            proof = {label: _episodes(stretch, seconds)}
            yield Fact("event_duration", stretch.scene, int(seconds.sum()), proof, {"label": label})
    # An operation that has only steps is divided by them.
    task = PHASE if stretch.lanes.get(PHASE) else STEP
    for inner in (DETECTION, EVENT):
        yield from _across_tasks(stretch, task, inner)


def _periods(stretch: Stretch, task: str) -> Iterator[Fact]:
    scene = stretch.scene
    periods = {label: seconds for label, seconds in stretch.lanes[task].items() if seconds.any()}
    proof = {label: _episodes(stretch, seconds) for label, seconds in periods.items()}
    totals = {label: int(seconds.sum()) for label, seconds in periods.items()}
    for label in filter(is_askable, periods):
        about, own, total = {"label": label, "period": task}, {label: proof[label]}, totals[label]
        if _LEAST_SECONDS <= total < len(periods[label]):
            yield Fact("phase_duration", scene, total, own, about)
            if (share := round(100 * total / len(periods[label]), 2)) >= 5:
                yield Fact("phase_share", scene, share, own, about)
        if scene.window is None and proof[label][0][0] >= _LEAST_SECONDS:
            yield Fact("phase_start", scene, proof[label][0][0], own, about)
    if totals and _hides_its_place(stretch) and all(map(is_askable, totals)):
        if min(totals.values()) >= _LEAST_SECONDS:
            yield Fact("phase_count", scene, len(totals), proof, {"period": task})
        longest, *others = sorted(totals, key=totals.__getitem__, reverse=True)
        if others and totals[longest] >= _CLEAR_LEAD * totals[others[0]]:
            yield Fact("longest_phase", scene, longest, proof, {"period": task})


def _across_tasks(stretch: Stretch, task: str, inner: str) -> Iterator[Fact]:
    scene = stretch.scene
    periods = {name: seconds for name, seconds in _askable(stretch, task).items() if seconds.sum() >= _LEAST_SECONDS}
    for label, present in _askable(stretch, inner).items():
        for name, during in periods.items():
            both = present & during
            about, proof = {"label": label, "during": name, "period": task}, {"together": _episodes(stretch, both)}
            if _hides_its_place(stretch) and not 0 < both.sum() < _LEAST_SECONDS:
                yield Fact(f"{inner}_in_phase", scene, bool(both.any()), proof, about)
            if scene.window is None and both.sum() >= _LEAST_SECONDS:
                yield Fact(f"{inner}_time_in_phase", scene, int(both.sum()), proof, about)
            if scene.window is None and both[first := int(present.argmax())]:
                about = {"label": label, "period": task}
                yield Fact(f"phase_of_first_{inner}", scene, name, {"first": first, task: name}, about)


def _hides_its_place(stretch: Stretch) -> bool:
    """Phases come in a known order, so clock times in a question would give away which ones it covers."""
    return stretch.scene.window is None or stretch.scene.at is not None


def _askable(stretch: Stretch, task: str) -> dict[str, Seconds]:
    return {label: seconds for label, seconds in stretch.lanes.get(task, {}).items() if is_askable(label)}


def _episodes(stretch: Stretch, seconds: Seconds) -> list[list[int]]:
    edges = np.flatnonzero(np.diff(seconds, prepend=False, append=False))
    return (edges + stretch.start).reshape(-1, 2).tolist()
