"""Between labelled moments and evidence on a timeline. Coverage is only ever what the labels state."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from perception import masks
from perception.content import find_content
from perception.datasets.sample import Flags, Mask, Sample
from perception.errors import InputError
from perception.evidence import DETECTION, SEGMENTATION, Coverage, Evidence, Finding, Label, Shape
from perception.spans import Span, Spans

MAX_SECONDS = 7 * 24 * 3600
"""Far past any operation. A larger time is in milliseconds or counts from another zero."""


def checked_span(start: float, end: float) -> Span:
    if not 0 <= start < end:
        raise ValueError(f"an interval from {start:g} s to {end:g} s must start at 0 or later and end after it starts")
    if end > MAX_SECONDS:
        raise ValueError(f"{end:.0f} s is past the limit of 7 days; times are seconds from the first frame")
    return start, end


class Timeline:
    """Collects what labels say about spans, and merges it into episodes and coverage."""

    def __init__(self) -> None:
        self._known: dict[str, dict[str, list[Span]]] = defaultdict(dict)
        self._present: dict[tuple[str, str], list[Span]] = defaultdict(list)
        self.shapes: list[Shape] = []

    def state(self, task: str, flags: Flags, start: float, end: float) -> None:
        """Record that each label in `flags` is present or absent throughout a span."""
        for label, present in flags.items():
            _extend(self._known[task].setdefault(label, []), start, end)
            if present:
                _extend(self._present[task, label], start, end)

    def evidence(self) -> Evidence:
        evidence = Evidence(shapes=self.shapes)
        for task, by_label in self._known.items():
            known = {label: Spans(spans) for label, spans in by_label.items()}
            evidence.labels[task] = [Label(label) for label in known]
            first = next(iter(known.values()))
            if all(spans == first for spans in known.values()):
                evidence.coverage += [Coverage(task, *span) for span in first]
            else:
                evidence.coverage += [Coverage(task, *span, label=name) for name in known for span in known[name]]
        for (task, label), spans in self._present.items():
            evidence.findings += [Finding(task, label, *span) for span in Spans(spans)]
        evidence.findings.sort(key=lambda finding: (finding.start, finding.task, finding.label))
        return evidence

    def add(self, evidence: Evidence) -> None:
        for span in evidence.coverage:
            labels = [span.label] if span.label else [label.name for label in evidence.labels[span.task]]
            self.state(span.task, dict.fromkeys(labels, False), span.start, span.end)
        for finding in evidence.findings:
            self.state(finding.task, {finding.label: True}, finding.start, finding.end)
        self.shapes += evidence.shapes

    def add_samples(self, samples: Sequence[Sample]) -> None:
        for sample, start, end in _spans_of(samples):
            for task, flags in sample.labels.items():
                self.state(task, flags, start, end)
            self.shapes += [Shape(DETECTION, box.label, start, end, box.box) for box in sample.boxes or ()]
            if sample.mask is not None:
                shapes = list(_mask_shapes(sample.mask, _content_share(sample), start, end))
                shown = {shape.label for shape in shapes}
                self.state(SEGMENTATION, {name: name in shown for name in sample.mask.classes[1:]}, start, end)
                self.shapes += shapes


def evidence_from_samples(samples: Sequence[Sample]) -> Evidence:
    timeline = Timeline()
    timeline.add_samples(samples)
    return timeline.evidence()


def flags_by_second(evidence: Evidence) -> Iterator[tuple[float, dict[str, Flags]]]:
    """The labels at the start of each whole second that has any: the samples of a dataset kept as intervals."""
    seconds = math.ceil(max((span.end for span in evidence.coverage), default=0))
    columns = [(task, label.name) for task, labels in evidence.labels.items() for label in labels]
    states = np.full((seconds, len(columns)), -1, np.int8)
    for span in evidence.coverage:
        covered = [task == span.task and span.label in (None, label) for task, label in columns]
        states[math.ceil(span.start) : math.ceil(span.end), covered] = 0
    for finding in evidence.findings:
        states[math.ceil(finding.start) : math.ceil(finding.end), columns.index((finding.task, finding.label))] = 1
    shared: dict[bytes, dict[str, Flags]] = {}
    for second, row in enumerate(states):
        if (key := row.tobytes()) not in shared:
            stated = [
                (task, label, bool(state)) for (task, label), state in zip(columns, row, strict=True) if state >= 0
            ]
            shared[key] = {task: {label: on for of, label, on in stated if of == task} for task, _, _ in stated}
        if shared[key]:
            yield float(second), shared[key]


def _extend(spans: list[Span], start: float, end: float) -> None:
    if spans and spans[-1][1] == start:
        spans[-1] = (spans[-1][0], end)
    elif end > start:
        spans.append((start, end))


def _spans_of(samples: Sequence[Sample]) -> Iterator[tuple[Sample, float, float]]:
    """A label covers its own second, which it shares with any other labelled moment in that second."""
    moments: dict[float, list[Sample]] = defaultdict(list)
    for sample in samples:
        if sample.time is None:
            raise InputError(f"{sample.dataset} gives no times for {sample.video}, so it cannot make a timeline.")
        if sample.time > MAX_SECONDS:
            raise InputError(
                f"{sample.video} has a frame at {sample.time:.0f} s, past the limit of 7 days. Check its fps."
            )
        moments[sample.time].append(sample)
    times = [-math.inf, *sorted(moments), math.inf]
    for before, time, after in zip(times, times[1:], times[2:], strict=False):
        second = float(math.floor(time))
        for sample in moments[time]:
            yield sample, time if before >= second else second, min(after, second + 1)


def _content_share(sample: Sample) -> float:
    """How much of the frame the endoscope's view fills. Without a picture, all of it is assumed."""
    if sample.image is None:
        return 1.0
    content = find_content(sample.load_image())
    left, top, right, bottom = content.box
    return (right - left) * (bottom - top) * float(content.view(128, 128).mean())


def _mask_shapes(mask: Mask, content_share: float, start: float, end: float) -> Iterator[Shape]:
    indices = mask.load()
    counts = np.bincount(indices.ravel(), minlength=len(mask.classes))[: len(mask.classes)]
    content = max(content_share * indices.size, counts[1:].sum())
    for index in np.flatnonzero(counts[1:]) + 1:
        rle, area = masks.encode(indices == index), float(counts[index] / content)
        yield Shape(SEGMENTATION, mask.classes[index], start, end, masks.bounding_box(rle), mask=rle, area=area)
