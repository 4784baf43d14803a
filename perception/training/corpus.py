"""The samples that a recipe trains on, each with every label that any dataset has for its moment."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from perception.datasets import DataFolder, Sample
from perception.errors import InputError
from perception.training.recipe import Source

log = logging.getLogger(__name__)


class Corpus:
    def __init__(self, folder: DataFolder, labels_from: Sequence[str], validate_on: Sequence[str] = ()) -> None:
        self.folder, self.validate_on = folder, validate_on
        self.labels_from = [name for name in labels_from if name in folder.names]
        self._videos: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._moments: dict[str, dict[int, Sample]] = {}
        for name in self.labels_from:
            for video in folder.videos(name):
                self._videos[folder[name].operation(video)].append((name, video))

    def sources(self, wanted: Mapping[str, Source]) -> dict[str, Source]:
        """Those that the folder has, under the names that their samples carry."""
        found = {}
        for name, source in wanted.items():
            try:
                found[self.folder[name].name] = source
            except InputError:
                if not source.optional:
                    raise
                log.info("Going on without %s, which %s lacks.", name, self.folder.root)
        return found

    def frames(self, datasets: Sequence[str], split: str) -> list[Sample]:
        """The samples that have pictures."""
        return [self._completed(sample) for name in datasets for sample in self._samples(name, split)]

    def timelines(self, split: str) -> Iterator[list[Sample]]:
        """Each operation of `labels_from`, second by second, whether or not it has pictures."""
        for operation in self._videos:
            if self.folder.split_of(operation) == split:
                yield [sample for _, sample in sorted(self._moments_of(operation).items())]

    def _samples(self, dataset: str, split: str) -> list[Sample]:
        samples = [each for each in self.folder.samples(dataset, split) if each.operation not in self.validate_on]
        if split == "val" and self.validate_on:
            samples += [each for each in self.folder.samples(dataset, "train") if each.operation in self.validate_on]
        return samples

    def _completed(self, sample: Sample) -> Sample:
        if sample.time is None or not (moment := self._moments_of(sample.operation).get(round(sample.time))):
            return sample
        return replace(sample, labels={**moment.labels, **sample.labels})

    def _moments_of(self, operation: str) -> dict[int, Sample]:
        """Where datasets label the same task, the one named first wins."""
        if operation not in self._moments:
            moments = self._moments[operation] = {}
            for name, video in self._videos.get(operation, []):
                for sample in self.folder[name].samples(video):
                    if sample.time is not None:
                        known = moments.get(second := round(sample.time))
                        moments[second] = replace(known, labels={**sample.labels, **known.labels}) if known else sample
        return self._moments[operation]
