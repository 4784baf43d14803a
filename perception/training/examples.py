"""What one pathway learns from: its frames, their targets, and how often each is drawn."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from perception.datasets import Sample
from perception.errors import InputError
from perception.evidence import DETECTION
from perception.manifest import LabelSpec, Pathway
from perception.training.corpus import Corpus
from perception.training.recipe import PathwayRecipe, Source

_EXPECTED_DRAWS = 0.35
"""How often a frame with expected labels is drawn, relative to one with true labels."""
_MIN_COINCIDENCES = 5
_MIN_EXPECTED_FRAMES = 2.0


@dataclass(frozen=True, slots=True)
class Examples:
    """Targets are (frames, labels) arrays, with NaN for what is unknown."""

    pathway: Pathway
    sources: dict[str, Source]
    train: list[Sample]
    val: list[Sample]
    targets: NDArray[np.float32]
    auxiliary: NDArray[np.float32]
    chances: NDArray[np.float64]
    """The probability that a draw picks each training frame."""

    def without(self, operations: Collection[str]) -> "Examples":
        """The same labels, learnt from fewer operations."""
        keep = np.array([sample.operation not in operations for sample in self.train])
        if not keep.any():
            raise InputError(f"{self.pathway.task} has too few training operations for so many folds.")
        train, chances = list(compress(self.train, keep)), self.chances[keep] / self.chances[keep].sum()
        return replace(self, train=train, targets=self.targets[keep], auxiliary=self.auxiliary[keep], chances=chances)

    def resting_on(self, under: Mapping[str, Pathway], needs: Mapping[str, Sequence[str]]) -> "Examples":
        """The same, for a pathway that reads the labels of these."""
        read = [(pathway.task, name) for pathway in under.values() for name in pathway.names]
        known = {name for _, name in read}
        if unknown := sorted({name for each in needs.values() for name in each} - known):
            raise InputError(f"{self.pathway.task} needs {unknown[0]!r}, which is no label of what it rests on.")
        labels = [
            label.model_copy(update={"needs": tuple(needs.get(label.name, known & {label.name.partition(",")[0]}))})
            for label in self.pathway.labels
        ]
        pathway = self.pathway.model_copy(update={"rests_on": tuple(under), "auxiliary": read, "labels": labels})
        auxiliary = np.hstack([flags(self.train, each.task, each.names) for each in under.values()])
        return replace(self, pathway=pathway, auxiliary=auxiliary)

    def base_rates(self) -> NDArray[np.float64]:
        """How often each label is drawn, among the frames that have what it needs."""
        names, rates = [name for _, name in self.pathway.auxiliary], []
        for label, column in zip(self.pathway.labels, self.targets.T, strict=True):
            met = (self.auxiliary[:, np.isin(names, label.needs)] == 1).any(axis=1) | (not label.needs)
            weights = self.chances * len(self.chances) * (met & ~np.isnan(column))
            rates.append((weights @ np.nan_to_num(column) + 0.5) / (weights.sum() + 1))
        return np.array(rates)


def as_drawn(sample: Sample, sources: Mapping[str, Source]) -> Sample:
    """Without its boxes, if those are drawn to other rules."""
    source = sources.get(sample.dataset)
    return replace(sample, boxes=None) if source and not source.boxes else sample


def gather(corpus: Corpus, recipe: PathwayRecipe) -> Examples:
    sources = corpus.sources(recipe.data)
    train, val = (corpus.frames(list(sources), split) for split in ("train", "val"))
    names = recipe.labels or _names(recipe, train)
    # A frame without an instrument has none of its mask either.
    targets = flags(train, DETECTION if recipe.decoder == "masks" else recipe.task, names)
    labelled = np.array([is_labelled(sample, recipe, names) for sample in train], bool)
    if recipe.expect_from:
        targets[~labelled] = _expected(corpus, recipe, names, train)[~labelled]
    if not recipe.labels and recipe.decoder != "masks":
        shown = (targets[labelled] == 1).any(axis=0) | (np.nansum(targets, axis=0) >= _MIN_EXPECTED_FRAMES)
        names, targets = [name for name, keep in zip(names, shown, strict=True) if keep], targets[:, shown]
    val = [as_drawn(sample, sources) for sample in val if is_labelled(sample, recipe, names)]
    for split, found in (("train", labelled.any() and names), ("val", val)):
        if not found:
            raise InputError(f"No {split} frame of {', '.join(recipe.data)} has labels for {recipe.task}.")

    useful = labelled | ~np.isnan(targets).all(axis=1)
    train = [sample for sample, keep in zip(train, useful, strict=True) if keep]
    targets, labelled = targets[useful], labelled[useful]
    helpers = _seen_names(train, recipe.auxiliary) if recipe.auxiliary else []
    pathway = Pathway(
        task=recipe.task,
        decoder=recipe.decoder,
        labels=[_label(name, recipe, train) for name in names],
        auxiliary=[(recipe.auxiliary or "", name) for name in helpers],
        rank=recipe.rank,
        width=recipe.width,
        datasets=sorted({sample.dataset for sample in train}),
        operations=sorted({sample.operation for sample in train}),
    )
    chances = _chances(train, targets, labelled, sources)
    return Examples(pathway, sources, train, val, targets, flags(train, recipe.auxiliary or "", helpers), chances)


def flags(samples: Sequence[Sample], task: str, names: Sequence[str]) -> NDArray[np.float32]:
    rows = [[sample.labels.get(task, {}).get(name, np.nan) for name in names] for sample in samples]
    return np.array(rows, np.float32).reshape(len(samples), len(names))


def _seen_names(samples: Sequence[Sample], task: str) -> list[str]:
    """Sorted, so that pathways that learn the same task's labels can share weights."""
    return sorted({name for sample in samples for name in sample.labels.get(task, ())})


def _names(recipe: PathwayRecipe, train: Sequence[Sample]) -> list[str]:
    if recipe.decoder == "masks":
        outlined = {name for sample in train if sample.mask for name in sample.mask.classes[1:]}
        return sorted(outlined | recipe.groups.keys())
    if recipe.decoder == "phases":  # In the dataset's order, which is the operation's.
        return list(dict.fromkeys(name for sample in train for name in sample.labels.get(recipe.task, ())))
    return _seen_names(train, recipe.task)


def is_labelled(sample: Sample, recipe: PathwayRecipe, names: Sequence[str]) -> bool:
    if recipe.decoder == "masks":
        return sample.mask is not None
    if recipe.decoder == "phases":
        return not set(sample.present(recipe.task)).isdisjoint(names)
    return not sample.labels.get(recipe.task, {}).keys().isdisjoint(names)


def _label(name: str, recipe: PathwayRecipe, train: Sequence[Sample]) -> LabelSpec:
    if recipe.decoder == "masks":
        members = {name, *recipe.groups.get(name, ())}
        teachers = [sample for sample in train if sample.mask and not members.isdisjoint(sample.mask.classes)]
    else:
        teachers = [sample for sample in train if name in sample.labels.get(recipe.task, ())]
    if not teachers:
        raise InputError(f"No training frame of {', '.join(recipe.data)} labels {name!r} for {recipe.task}.")
    procedures = tuple(sorted({sample.procedure for sample in teachers if sample.procedure}))
    return LabelSpec(name=name, procedures=procedures, threshold=0.0 if recipe.decoder == "masks" else 0.5)


def _expected(corpus: Corpus, recipe: PathwayRecipe, names: Sequence[str], frames: Sequence[Sample]) -> NDArray:
    """How often each label is present when the other tasks' labels are as they are in each frame.

    Far more moments have labels than pictures, and far more pictures have instruments and phases than triplets.
    A context that is too rare falls back on fewer of the tasks.
    """

    def contexts(sample: Sample) -> list[tuple]:
        known = [frozenset(sample.present(task)) if task in sample.labels else None for task in recipe.expect_from]
        return [tuple(known[:count]) for count in range(len(known), 0, -1) if None not in known[:count]]

    moments = chain(chain.from_iterable(corpus.timelines("train")), frames)
    teachers = list(
        {(each.operation, each.time): each for each in moments if is_labelled(each, recipe, names)}.values()
    )
    rows: dict[tuple, list[NDArray]] = defaultdict(list)
    for sample, row in zip(teachers, flags(teachers, recipe.task, names), strict=True):
        for context in contexts(sample):
            rows[context].append(row)
    means = {context: np.mean(each, axis=0) for context, each in rows.items() if len(each) >= _MIN_COINCIDENCES}
    unknown = np.full(len(names), np.nan, np.float32)
    return np.array([next((means[key] for key in contexts(sample) if key in means), unknown) for sample in frames])


def _chances(train: Sequence[Sample], targets: NDArray, labelled: NDArray, sources: dict[str, Source]) -> NDArray:
    """Frames of rare labels and of briefly sampled operations come up more often, by the square root of the rarity."""
    weights = np.where(labelled, 1.0, _EXPECTED_DRAWS)
    frames_of = Counter((sample.dataset, sample.operation) for sample in train)
    weights /= np.sqrt([frames_of[sample.dataset, sample.operation] for sample in train])
    datasets = np.array([sample.dataset for sample in train])
    for name, source in sources.items():
        if (own := datasets == name).any():
            present = np.nan_to_num(targets[own]) * np.array([[sample.mask is None] for sample in train])[own]
            rarity = np.maximum(present.mean(axis=0), 0.02) ** -0.5
            weights[own] *= np.maximum((present * rarity).max(axis=1), 1.5)
            weights[own] *= source.share / weights[own].sum()
    return weights / weights.sum()
