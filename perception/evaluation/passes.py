"""A pack's pass over one labelled video, through the same two stages as an upload."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from perception import masks
from perception.datasets import LabelSequence, Sample
from perception.evaluation import metrics
from perception.evidence import DETECTION, SEGMENTATION, Finding, Shape
from perception.manifest import Manifest, Pathway
from perception.media import Recording
from perception.spans import Spans
from perception.stage import Candidate, FrameOutput, Image, Perceiver, Region, TaskOutput, TimedOutput
from perception.temporal import interpret, read_samples
from perception.temporal.series import Reading, Series

BATCH = 8
MIN_FRAMES, MAX_STEP = 30, 10.0
"""This many frames, at an even step of at most this many seconds, are a recording and not a set of stills."""


@dataclass
class VideoPass:
    """What a pack made of a video. A frame that it found unusable has no findings, so its labels count as missed."""

    manifest: Manifest
    samples: Sequence[Sample]
    """Every labelled moment, with or without a picture."""
    frames: Sequence[Sample]
    outputs: Sequence[FrameOutput]
    _episodes: dict[str, dict[str, Spans]] = field(default_factory=dict)

    @property
    def video(self) -> str:
        return self.frames[0].video

    @cached_property
    def step(self) -> float | None:
        """The seconds between the frames of a recording; None for stills, each of which is interpreted alone."""
        return step_of(self.frames)

    def labels(self, task: str) -> list[str]:
        return known_labels(self.manifest, task, self.frames[0].procedure)

    def boxes(self, index: int) -> list[Candidate]:
        known = self.labels(DETECTION)
        return [box for box in self.outputs[index].tasks.get(DETECTION, TaskOutput()).boxes if box.label in known]

    def kept_boxes(self, index: int) -> list[Shape]:
        """The boxes that a user would be shown for this frame as a still."""
        return interpret(
            self.manifest, DETECTION, [TimedOutput(0.0, 1.0, self.outputs[index].tasks.get(DETECTION))]
        ).shapes

    def regions(self, index: int) -> list[Region]:
        known = self.labels(SEGMENTATION)
        return [mask for mask in self.outputs[index].tasks.get(SEGMENTATION, TaskOutput()).masks if mask.label in known]

    @cached_property
    def overlaps(self) -> dict[int, metrics.Overlap]:
        """By frame, counted at the size of the true mask."""
        overlaps = {}
        for index, frame in enumerate(self.frames):
            if frame.mask is not None:
                truth = frame.mask.load()
                found = {
                    each.label: masks.decode(masks.resize(each.mask, *truth.shape)) for each in self.regions(index)
                }
                overlaps[index] = metrics.overlap(truth, frame.mask.classes, found)
        return overlaps

    def flags(self, task: str, labels: Sequence[str]) -> NDArray[np.int8]:
        """The truth, frames x labels, with -1 for unknown."""
        return np.array(
            [[frame.labels.get(task, {}).get(label, -1) for label in labels] for frame in self.frames], np.int8
        )

    def scores(self, task: str, labels: Sequence[str]) -> NDArray[np.float64]:
        """The per-frame stage's scores, frames x labels."""
        order, known = [label.name for label in self.manifest.labels[task]], set(self.labels(task))
        rows = (dict(zip(order, output.tasks.get(task, TaskOutput()).scores, strict=False)) for output in self.outputs)
        return np.array([[row.get(label, 0.0) if label in known else 0.0 for label in labels] for row in rows])

    def present(self, task: str, labels: Sequence[str]) -> NDArray[np.bool_]:
        """What the temporal stage reports, frames x labels."""
        return self._present_at(task, labels, [start for start, _ in self._spans])

    def timeline(
        self, task: str, labels: Sequence[str]
    ) -> tuple[NDArray[np.float64], NDArray[np.int8], NDArray[np.bool_]]:
        """Times, truth and findings at each labelled moment that the recording covers. For stills, the frames."""
        if self.step is None:
            return np.array([start for start, _ in self._spans]), self.flags(task, labels), self.present(task, labels)
        truth, shown = LabelSequence.of(self.samples, task), Spans(self._spans)
        covered = np.array([time in shown for time in truth.times], bool)
        columns = dict(zip(truth.labels, truth.flags.T, strict=True))
        flags = np.stack([columns.get(label, np.full(len(covered), -1, np.int8)) for label in labels], axis=1)
        return truth.times[covered], flags[covered], self._present_at(task, labels, truth.times[covered].tolist())

    def episodes(self, task: str) -> dict[str, Spans]:
        """The best guess: what is present, and what is unsure but likelier than not."""
        if task not in self._episodes:
            findings = [each for each in self._interpret(task) if not each.unsure or each.score >= 0.5]
            self._episodes[task] = {
                label: Spans((each.start, each.end) for each in findings if each.label == label)
                for label in self.labels(task)
            }
        return self._episodes[task]

    @cached_property
    def _spans(self) -> list[tuple[float, float]]:
        """What each frame stands for. Stills are laid end to end, a second each."""
        if self.step is None:
            return [(float(index), index + 1.0) for index in range(len(self.frames))]
        starts = [frame.time or 0.0 for frame in self.frames]
        return [
            (start, min(start + self.step, after)) for start, after in zip(starts, [*starts[1:], np.inf], strict=True)
        ]

    def readings(self, task: str) -> Iterator[tuple[Pathway, NDArray[np.int8], Reading]]:
        """For each of a task's pathways, the truth and the bands at the usable frames."""
        rows = [index for index, output in enumerate(self.outputs) if task in output.tasks]
        scores, first = np.array([self.outputs[row].tasks[task].scores for row in rows]), 0
        for pathway in self.manifest.pathways_of(task).values() if rows else ():
            own, first = scores[:, first : first + pathway.score_count], first + pathway.score_count
            starts, ends = np.array(self._spans)[rows].T
            series = Series(starts, ends, own) if self.step else Series.apart(own)
            truth = self._outlined(pathway.names) if pathway.decoder == "masks" else self.flags(task, pathway.names)
            truth[:, [name not in self.labels(task) for name in pathway.names]] = -1
            yield pathway, truth[rows], read_samples(pathway, series)

    def _outlined(self, labels: Sequence[str]) -> NDArray[np.int8]:
        frames = (self.overlaps.get(index, {}) for index in range(len(self.frames)))
        return np.array([[each[name][1] > 0 if name in each else -1 for name in labels] for each in frames], np.int8)

    def _interpret(self, task: str) -> list[Finding]:
        outputs = [(*span, output.tasks.get(task)) for span, output in zip(self._spans, self.outputs, strict=True)]
        if self.step is not None:
            return interpret(self.manifest, task, [TimedOutput(*each) for each in outputs]).findings
        return [
            replace(finding, start=start, end=end)
            for start, end, output in outputs
            for finding in interpret(self.manifest, task, [TimedOutput(0.0, 1.0, output)]).findings
        ]

    def _present_at(self, task: str, labels: Sequence[str], times: Sequence[float]) -> NDArray[np.bool_]:
        episodes = [self.episodes(task).get(label, Spans()) for label in labels]
        return np.array([[time in spans for spans in episodes] for time in times], bool).reshape(-1, len(labels))


def step_of(frames: Sequence[Sample]) -> float | None:
    times = [frame.time for frame in frames if frame.time is not None]
    if len(times) < max(len(frames), MIN_FRAMES):
        return None
    gaps = np.diff(times)
    step = float(np.median(gaps))
    return step if 0 < step <= MAX_STEP and gaps.min() > 0 and np.isclose(gaps, step).mean() >= 0.95 else None


def known_labels(manifest: Manifest, task: str, procedure: str | None) -> list[str]:
    return [label.name for label in manifest.labels.get(task, []) if label.holds_for(procedure)]


def run_video(
    perceiver: Perceiver, samples: Sequence[Sample], tasks: Sequence[str], advance: Callable[[int], None]
) -> VideoPass:
    frames = [sample for sample in samples if sample.has_pixels]
    outputs: list[FrameOutput] = []
    images = _images(frames)
    while batch := list(islice(images, BATCH)):
        seen = iter(perceiver.perceive([image for image in batch if image is not None], tasks))
        outputs += [FrameOutput(unusable="damaged") if image is None else next(seen) for image in batch]
        advance(len(batch))
    return VideoPass(perceiver.manifest, samples, frames, outputs)


def _images(frames: Sequence[Sample]) -> Iterator[Image | None]:
    """Decode a recording once from its start, which is far quicker than seeking to each second."""
    footage = frames[0].footage
    on_seconds = all(frame.time is not None and frame.time % 1 == 0 for frame in frames)
    if footage is None or not on_seconds or any(frame.image or frame.footage != footage for frame in frames):
        yield from (frame.load_image() for frame in frames)
        return
    pictures = Recording.open([footage]).pictures()
    picture = next(pictures, None)
    for frame in frames:
        while picture is not None and picture.end <= (frame.time or 0.0):
            picture = next(pictures, None)
        yield None if picture is None else picture.image
