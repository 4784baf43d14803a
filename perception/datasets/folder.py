"""A folder of datasets, read by split."""

from collections.abc import Iterator
from pathlib import Path

from perception.datasets.dataset import Dataset
from perception.datasets.formats import holds_public, reader_named, recognise
from perception.datasets.label_files import find
from perception.datasets.names import match_names
from perception.datasets.notes import Notes
from perception.datasets.plain import Given
from perception.datasets.sample import LabelSequence, Sample
from perception.datasets.splits import ENDOSCAPES, operation_key, parse_split, read_splits, split_by_seed
from perception.errors import InputError


class DataFolder:
    """The datasets in a folder's subfolders, or the one in the folder itself.

    `splits.csv` assigns operations to splits. Those that it does not list are split by `seed`.
    """

    def __init__(self, root: Path | str, seed: int = 0, splits: Path | None = None, given: Given | None = None) -> None:
        self.root = Path(root).expanduser()
        if not self.root.is_dir():
            raise InputError(f"{self.root} is not a folder.")
        self.notes = Notes()
        self._datasets: dict[str, Dataset] = {}
        for dataset in self._discover(given):
            if (first := self._datasets.setdefault(dataset.name, dataset)) is not dataset:
                raise InputError(f"{first.root} and {dataset.root} both hold {dataset.name}. Move one away.")
        if not self._datasets:
            raise InputError(f"{self.root} holds no dataset in a known layout; docs/datasets.md lists them.")
        self._seed = seed
        # One dataset of a larger folder keeps that folder's splits.
        above = [self.root.absolute().parent] if self[self.names[0]].root == self.root else []
        splits = splits or next((path for folder in (self.root, *above) for path in find(folder, "splits.csv")), None)
        self.splits_file = splits
        only = self.names[0] if len(self.names) == 1 else None
        self._listed = read_splits(splits, self._operation, only) if splits else {}
        self._drawn: dict[str, str] = {}
        if splits and not self._listed:
            self.notes.add(f"{splits.name} has no rows, so every operation is split by seed.")
        elif splits:
            self._check_rows(splits, inherited=splits.parent in above)

    @property
    def names(self) -> list[str]:
        return list(self._datasets)

    def __getitem__(self, name: str) -> Dataset:
        reader = reader_named(name)
        if dataset := self._datasets.get(name) or self._datasets.get(reader.format if reader else ""):
            return dataset
        raise InputError(f"{self.root} has no dataset {name!r}. It has {', '.join(self.names)}.")

    def split_of(self, operation: str) -> str:
        key = operation_key(operation)
        if key not in self._listed and key not in self._drawn:
            self._drawn |= split_by_seed(self._unlisted(key.partition("/")[0]), self._seed)
        if split := self._listed[key].split if key in self._listed else self._drawn.get(key):
            return split
        raise InputError(f"{self.root} has no operation {operation}.")

    def videos(self, name: str, split: str | None = None) -> list[str]:
        dataset, wanted = self[name], split and parse_split(split)
        return [video for video in dataset.videos() if not wanted or self.split_of(dataset.operation(video)) == wanted]

    def samples(self, name: str, split: str | None = None, *, pixels: bool = True) -> list[Sample]:
        """A dataset's samples, video by video. With `pixels=False`, those that have only labels come too."""
        dataset = self[name]
        videos = [video for video in self.videos(name, split) if not pixels or dataset.may_have_pixels(video)]
        return [sample for video in videos for sample in dataset.samples(video) if sample.has_pixels or not pixels]

    def sequence(self, name: str, video: str, task: str) -> LabelSequence:
        dataset = self[name]
        return LabelSequence.of(dataset.samples(dataset.resolve(video)), task)

    def _discover(self, given: Given | None) -> list[Dataset]:
        itself = None if holds_public(self.root) else recognise(self.root, given, near=True)
        if itself and itself.videos():
            return [itself]
        inside = {path: recognise(path, given) for path in find(self.root, "*") if path.is_dir()}
        if itself and not any(inside.values()):
            return [itself]
        rest = (
            path.name for path in find(self.root, "*") if not inside.get(path) and path.name.lower() != "splits.csv"
        )
        self.notes.add("Skipped, as they are not datasets: {}.", *rest)
        return list(filter(None, inside.values()))

    def _check_rows(self, splits: Path, inherited: bool) -> None:
        """A row with a slip in it would leave its operation to the seed, which may put it in training."""
        lost = dict(self._listed)
        for dataset in self._datasets.values():
            own = operation_key(dataset.source)
            if any(key.startswith(own) or own == f"{ENDOSCAPES}/" for key in lost):
                for video in dataset.videos():
                    lost.pop(operation_key(dataset.operation(video)), None)
        if inherited:
            if not all(reader_named(row.source) for row in lost.values()):
                DataFolder(splits.parent)  # Only the whole folder can tell whether the other rows match.
            return
        sources = {operation_key(dataset.source) for dataset in self._datasets.values()}
        # A list that is published for several datasets may be used with some of them.
        absent = [key for key, row in lost.items() if reader_named(row.source) and not key.startswith(tuple(sources))]
        note = f"Skipped the rows of {splits.name} for datasets that are not here: {{}}."
        self.notes.add(note, *(lost.pop(key).source for key in absent))
        if lost:
            rows = "; ".join(row.row for row in lost.values())
            raise InputError(f"{splits}: no operation matches {rows}. The datasets are {', '.join(self.names)}.")

    def _operation(self, source: str, video: str) -> str:
        if reader := reader_named(source):
            return reader(self.root).operation(video)
        dataset = next((self._datasets[name] for name in match_names(source, self.names)), None)
        return dataset.operation(video) if dataset else f"{source}/{video}"

    def _unlisted(self, source: str) -> Iterator[str]:
        for dataset in self._datasets.values():
            if operation_key(dataset.source) in (f"{source}/", f"{ENDOSCAPES}/"):
                keys = (operation_key(dataset.operation(video)) for video in dataset.videos())
                yield from (key for key in keys if key.startswith(f"{source}/") and key not in self._listed)
