"""The one type that every dataset is read into."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import PIL.ImageOps
from numpy.typing import NDArray

from perception.datasets.label_files import open_image
from perception.errors import InputError
from perception.evidence import Box
from perception.stage import Image

STEP = "step"
"""The task for the finer parts of a phase."""

IGNORE = 255
"""A mask value for pixels that neither train nor score."""

Flags = Mapping[str, bool]
"""Presence by label. A label that is left out is unknown, which is not the same as absent."""


@dataclass(frozen=True, slots=True)
class LabelledBox:
    label: str
    box: Box


@dataclass(frozen=True, slots=True)
class Mask:
    """A class map that is read on demand."""

    classes: tuple[str, ...]
    """Everything that the dataset outlines. Index 0 is `background`: none of the others."""
    load: Callable[[], NDArray[np.uint8]]
    """Gives height x width indices into `classes`, or `IGNORE`."""


@dataclass(frozen=True, slots=True)
class Sample:
    """One labelled moment of an operation, with or without its picture."""

    dataset: str
    video: str
    operation: str
    """The same whichever dataset the moment came from, such as `cholec80/video70`."""
    time: float | None = None
    image: Path | None = None
    labels: Mapping[str, Flags] = field(default_factory=dict)
    """By task. Samples share these mappings, so they must not be changed."""
    boxes: tuple[LabelledBox, ...] | None = None
    """Every instance of the labels in `labels["detection"]`; None if the dataset draws no boxes here."""
    mask: Mask | None = None
    procedure: str | None = None
    footage: Path | None = None
    """The recording that shows `time`, where a dataset comes as videos. Without a time, a clip's middle is used."""

    @property
    def has_pixels(self) -> bool:
        return self.image is not None or self.footage is not None

    def present(self, task: str) -> list[str]:
        return [label for label, flag in self.labels.get(task, {}).items() if flag]

    def load_image(self) -> Image:
        if self.image is not None:
            with open_image(self.image) as picture:
                return np.array(PIL.ImageOps.exif_transpose(picture).convert("RGB"))
        if self.footage is not None:
            from perception.media import Recording

            recording = Recording.open([self.footage])
            start = int(recording.duration / 2) if self.time is None else self.time
            if start % 1:  # Just after the frame begins, as its time may have been rounded down.
                pictures = recording.pictures(1000, start + 0.002, start + 0.003)
            else:
                pictures = recording.pictures(start=start, end=start + 1)
            for shown in pictures:
                if shown.image is not None:
                    return shown.image
        raise InputError(f"{self.dataset} has no picture of {self.video} at {self.time} s.")


@dataclass(frozen=True, slots=True)
class LabelSequence:
    """One task's labels through one video, as arrays."""

    labels: tuple[str, ...]
    times: NDArray[np.float64]
    flags: NDArray[np.int8]
    """times x labels: 1 present, 0 absent, -1 unknown."""

    @classmethod
    def of(cls, samples: Sequence[Sample], task: str) -> Self:
        timed = [sample for sample in samples if sample.time is not None and task in sample.labels]
        # Readers share one mapping between equal rows, so there are few to convert.
        distinct = {id(sample.labels[task]): sample.labels[task] for sample in timed}
        labels = tuple(dict.fromkeys(label for flags in distinct.values() for label in flags))
        rows = {key: np.array([flags.get(label, -1) for label in labels], np.int8) for key, flags in distinct.items()}
        matrix = np.array([rows[id(sample.labels[task])] for sample in timed], np.int8)
        return cls(labels, np.array([sample.time for sample in timed], float), matrix.reshape(len(timed), len(labels)))
