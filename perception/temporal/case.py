"""The temporal stage over all tasks of one recording, for callers that store nothing."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from perception.agreement import Bands, Known, agreed, tasks_under
from perception.evidence import PHASE, Finding, Shape
from perception.manifest import Manifest
from perception.spans import Spans
from perception.stage import FrameOutput, TimedOutput
from perception.temporal import interpret


def to_analyse(tasks: Sequence[str], known: Known, min_score: float | None) -> Known:
    """The tasks with their labels, and those that they must agree with."""
    needed = tasks_under([(task, label) for task in tasks for label in known[task]], known)
    return {task: labels for task, labels in known.items() if task in (needed if min_score is None else tasks)}


class Interpreted:
    """With `min_score`, whatever reaches it is present, and tasks need not agree."""

    def __init__(
        self, manifest: Manifest, known: Known, outputs: Mapping[str, Sequence[TimedOutput]], min_score: float | None
    ) -> None:
        self.known, self._is_raw = known, min_score is not None
        self._labels = {(task, label.name): label for task in known for label in manifest.labels[task]}
        self._columns = {(task, each.name): n for task in known for n, each in enumerate(manifest.labels[task])}
        self._looked: dict[str, Spans] = {}
        self._findings: dict[tuple[str, str], list[Finding]] = defaultdict(list)
        self.boxes: dict[tuple[str, float], list[Shape]] = defaultdict(list)
        """By task and the start of their sample."""
        self.bands = cache(self._bands)
        for task in known:
            evidence = interpret(manifest, task, outputs[task], min_score)
            self._looked[task] = Spans((each.start, each.end) for each in evidence.coverage if each.state == "seen")
            for finding in evidence.findings:
                self._findings[task, finding.label].append(finding)
            for shape in evidence.shapes:
                self.boxes[task, shape.start].append(shape)

    def score(self, task: str, label: str, time: float, frame: FrameOutput) -> float:
        """The frame's own score, or for a phase the mean probability of its episode."""
        if task != PHASE:
            return frame.tasks[task].scores[self._columns[task, label]]
        findings = self._findings[task, label]
        return findings[max(bisect_right(findings, time, key=lambda each: each.start) - 1, 0)].score

    def _bands(self, task: str, label: str) -> Bands:
        findings, looked = self._findings[task, label], self._looked[task]
        if self._is_raw:
            boxes = (box for boxes in self.boxes.values() for box in boxes)
            boxed = [(box.start, box.end) for box in boxes if (box.task, box.label) == (task, label)]
            return Bands(looked, Spans([*boxed, *((each.start, each.end) for each in findings)]), Spans())
        return agreed(task, label, Bands.of(self._labels[task, label], findings, looked), self.known, self.bands)
