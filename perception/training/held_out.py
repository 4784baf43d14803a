"""A pathway's outputs on operations that its weights never saw, arranged as the temporal stage would get them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from perception.datasets import Sample
from perception.evaluation.metrics import Overlap
from perception.evaluation.passes import step_of
from perception.manifest import Pathway
from perception.stage import TaskOutput
from perception.temporal.series import Series
from perception.training.validation import known_flags, overlap

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class HeldOut:
    samples: Sequence[Sample]
    outputs: Sequence[TaskOutput]
    truth: NDArray[np.float32]
    """Frames x labels, with -1 for unknown."""
    overlaps: Sequence[Overlap]
    """Each frame's pixel counts, for masks."""

    @classmethod
    def of(cls, pathway: Pathway, samples: Sequence[Sample], outputs: Sequence[TaskOutput]) -> Self:
        if pathway.decoder != "masks":
            return cls(samples, outputs, known_flags(pathway, samples), [{}] * len(samples))
        frames = [overlap(sample, output) for sample, output in zip(samples, outputs, strict=True)]
        truth = [[frame[name][1] > 0 if name in frame else -1 for name in pathway.names] for frame in frames]
        return cls(samples, outputs, np.array(truth, np.float32), frames)

    @cached_property
    def operations(self) -> list[str]:
        return sorted({sample.operation for sample in self.samples})

    def rows_of(self, operations: Collection[str]) -> Rows:
        return np.flatnonzero([sample.operation in operations for sample in self.samples])

    def only(self, rows: Rows) -> "HeldOut":
        samples, outputs = [self.samples[row] for row in rows], [self.outputs[row] for row in rows]
        return HeldOut(samples, outputs, self.truth[rows], [self.overlaps[row] for row in rows])

    @cached_property
    def recordings(self) -> list[tuple[Rows, Series]]:
        """The videos that are sampled evenly, each with its rows."""
        videos = defaultdict(list)
        for row, sample in enumerate(self.samples):
            videos[sample.dataset, sample.video].append(row)
        found = []
        for rows in videos.values():
            if step := step_of([self.samples[row] for row in rows]):
                starts = np.array([self.samples[row].time for row in rows], float)
                ends = starts + np.minimum(np.diff(starts, append=np.inf), step)
                found.append((np.array(rows), Series(starts, ends, self._scores[rows])))
        return found

    @cached_property
    def stills(self) -> Series:
        """Every frame as a single picture."""
        return Series.apart(self._scores)

    @cached_property
    def _scores(self) -> NDArray[np.float64]:
        return np.array([output.scores for output in self.outputs])
