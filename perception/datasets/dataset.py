"""What every reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

from perception.datasets.as_evidence import evidence_from_samples, flags_by_second
from perception.datasets.label_files import find
from perception.datasets.names import match_names
from perception.datasets.notes import Notes
from perception.datasets.sample import Flags, Sample
from perception.errors import InputError, TooLargeError
from perception.evidence import Evidence

MAX_LABELS = 1000


class Dataset(ABC):
    """One folder in one layout. Creating it reads nothing; labels are read a video at a time."""

    format: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    """Other names that its folder goes by."""
    markers: ClassVar[tuple[str, ...]] = ()
    """Patterns that only this layout matches, for a folder whose name does not give it away."""
    file: Path | None = None
    """The one label file in `root` that was asked for, if not the whole folder."""

    def __init__(self, root: Path, name: str | None = None) -> None:
        self.root = root
        self.name = name or self.format
        self.notes = Notes()

    @classmethod
    def recognises(cls, root: Path) -> bool:
        return any(find(root, marker) for marker in cls.markers)

    @property
    @abstractmethod
    def procedure(self) -> str | None: ...

    @abstractmethod
    def videos(self) -> list[str]: ...

    @abstractmethod
    def samples(self, video: str) -> list[Sample]:
        """In time order."""

    @property
    def source(self) -> str:
        """The collection that its operations belong to."""
        return self.name

    def operation(self, video: str) -> str:
        return f"{self.source}/{video}"

    def may_have_pixels(self, video: str) -> bool:
        """False where that is known without reading the labels."""
        return True

    def evidence(self, video: str) -> Evidence:
        return evidence_from_samples(self.samples(video))

    def episodes(self, video: str) -> Evidence:
        """The evidence without shapes or untimed pictures, which is quick to make."""
        timed = (sample for sample in self.samples(video) if sample.time is not None)
        return evidence_from_samples([replace(sample, boxes=None, mask=None) for sample in timed])

    def footage(self, video: str) -> Path | None:
        """The whole recording, where the dataset has it."""
        return None

    def resolve(self, typed: str | None) -> str:
        """The video that a person means by `video01`, `VID01`, `video01.mp4` or `1`."""
        videos = self.videos()
        if not videos:
            raise InputError(" ".join([f"{self.file or self.root} holds no {self.format} labels.", *self.notes]))
        matches = match_names(typed, videos) if typed else []
        if len(matches) == 1 or (not typed and len(videos) == 1):
            return (matches or videos)[0]
        if matches:
            raise InputError(f"{typed!r} could be {' or '.join(matches)}. Give the full name.")
        listed = ", ".join(videos if len(videos) <= 12 else [*videos[:8], "...", *videos[-2:]])
        problem = f"has no video {typed!r}" if typed else "has several videos, so name one"
        raise InputError(f"{self.file or self.root} {problem}. It has {listed}.")

    def _sample(self, video: str, **fields: Any) -> Sample:
        return Sample(self.name, video, self.operation(video), procedure=self.procedure, **fields)


class IntervalDataset(Dataset):
    """A dataset that is labelled in intervals. Its samples are the labels at each whole second."""

    @abstractmethod
    def evidence(self, video: str) -> Evidence: ...

    def episodes(self, video: str) -> Evidence:
        return self.evidence(video)

    def may_have_pixels(self, video: str) -> bool:
        return self.footage(video) is not None

    def samples(self, video: str) -> list[Sample]:
        footage, seconds = self.footage(video), flags_by_second(self.evidence(video))
        return [self._sample(video, time=time, labels=labels, footage=footage) for time, labels in seconds]


def flags_of(labels: Iterable[str], present: Iterable[str]) -> Flags:
    """Marks `present` among `labels` and the rest as absent. Equal rows share one mapping, to keep videos small."""
    return _shared_flags(tuple(labels), frozenset(present))


@lru_cache(maxsize=4096)
def _shared_flags(labels: tuple[str, ...], present: frozenset[str]) -> Flags:
    if len(labels) > MAX_LABELS:
        raise TooLargeError(f"A task has {len(labels)} labels, from {labels[0]!r} on. The limit is {MAX_LABELS}.")
    return {label: label in present for label in labels}
