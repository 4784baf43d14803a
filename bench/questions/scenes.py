"""Picks the moments and stretches of a labelled video that questions can be about."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from bench.questions.question import Scene
from perception.datasets import Dataset, LabelSequence, Sample
from perception.datasets.label_files import VIDEO_SUFFIXES, find
from perception.media import Recording

_WINDOW_MINUTES = (2, 5, 10, 15, 20, 30)
_LABELLED_SHARE = 0.98
_SLACK_SECONDS = 5

Seconds = NDArray[np.bool_]
"""For each second of a stretch, whether a label is present."""


@dataclass(frozen=True)
class Stretch:
    scene: Scene
    lanes: dict[str, dict[str, Seconds]]
    """By task, the labels that are stated for nearly every second."""

    @property
    def start(self) -> int:
        return int(self.scene.window[0]) if self.scene.window else 0


class Video:
    def __init__(self, root: Path, dataset: Dataset, name: str) -> None:
        self._root = root
        self.samples = dataset.samples(name)
        self.duration = max((int(sample.time) + 1 for sample in self.samples if sample.time is not None), default=0)
        recording = dataset.footage(name) or self._loose_recording(name)
        self.scene = Scene(
            dataset=dataset.name,
            video=name,
            operation=dataset.operation(name),
            procedure=dataset.procedure,
            media=self._path(recording),
        )

    def moments(self, count: int, random: Random) -> Iterator[tuple[Scene, Sample]]:
        """Each combination of labels in turn, so that rare ones are not drowned by a long phase."""
        # Where a dataset lists its frames, the seconds between them may have no picture of their own.
        pictured = [index for index, sample in enumerate(self.samples) if sample.image]
        alike = defaultdict(list)
        for index in pictured or range(len(self.samples)):
            sample = self.samples[index]
            alike[tuple(label for task in sample.labels for label in sample.present(task))].append(index)
        groups = [random.sample(group, len(group)) for group in random.sample(list(alike.values()), len(alike))]
        for index in islice((index for turn in zip_longest(*groups) for index in turn if index is not None), count):
            yield self._moment(index), self.samples[index]

    def stretches(self, count: int, random: Random) -> Iterator[Stretch]:
        """The whole video, then windows. Half of those end at the question's "now", and half are named by times."""
        states = self._states()
        windows = [
            (start, start + 60 * minutes)
            for minutes in _WINDOW_MINUTES
            for start in range(0, self.duration - 60 * minutes, 30)
        ]
        scenes = [self.scene] * bool(self.duration) + [
            self.scene.model_copy(update={"window": window, "at": window[1] if index % 2 else None})
            for index, window in enumerate(random.sample(windows, min(count, len(windows))) if states else [])
        ]
        for scene in scenes:
            part = slice(*map(int, scene.window or (0, self.duration)))
            lanes = {}
            for task, (labels, table) in states.items():
                stated = (table[part] >= 0).mean(axis=0) >= _LABELLED_SHARE
                lanes[task] = {label: table[part, i] == 1 for i, label in enumerate(labels) if stated[i]}
            yield Stretch(scene, lanes)

    def _moment(self, index: int) -> Scene:
        sample = self.samples[index]
        if sample.time is not None and (self.scene.media or not sample.has_pixels):
            return self.scene.model_copy(update={"at": sample.time})
        return self.scene.model_copy(update={"frame": index, "media": self._path(sample.image or sample.footage)})

    def _states(self) -> dict[str, tuple[Sequence[str], NDArray[np.int8]]]:
        """For tasks that are labelled densely: seconds x labels, with 1 present, 0 absent and -1 unknown."""
        states: dict[str, tuple[Sequence[str], NDArray[np.int8]]] = {}
        for task in dict.fromkeys(task for sample in self.samples for task in sample.labels):
            sequence = LabelSequence.of(self.samples, task)
            if 0 < self.duration <= 2 * len(sequence.times):
                table = np.full((self.duration, len(sequence.labels)), -1, np.int8)
                table[sequence.times.astype(int)] = sequence.flags
                states[task] = sequence.labels, table
        return states

    def _loose_recording(self, name: str) -> Path | None:
        """A file in the data folder's `videos` that starts with the video's name and is as long as its labels."""
        for path in find(self._root, "videos/*"):
            named = re.match(rf"{re.escape(name)}\b", path.stem, re.IGNORECASE)
            if named and path.suffix.lower() in VIDEO_SUFFIXES:
                excess = Recording.open([path]).duration - self.duration
                if abs(excess) <= _SLACK_SECONDS:
                    return path
        return None

    def _path(self, path: Path | None) -> str | None:
        return path.relative_to(self._root).as_posix() if path else None
