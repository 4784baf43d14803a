"""Stage 1: what a sample's labels say about its frame, in standard terms."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from bench.vlm.data.endovis_vqa import Pair, pairs_for
from bench.vlm.data.glossary import is_among, term
from perception.datasets import IGNORE, LabelledBox, Mask, Sample
from perception.datasets.endoscapes import CVS
from perception.datasets.sample import STEP
from perception.datasets.sar_rarp50 import GESTURE
from perception.evidence import DETECTION, PHASE, TRIPLET

Terms = tuple[str, ...]
Triplet = tuple[str, str, str]

_SPECK = 0.002
"""A patch of a mask below this share of the frame is not worth a question."""


@dataclass(frozen=True, slots=True)
class Region:
    name: str
    box: tuple[float, float, float, float]
    area: float


@dataclass(frozen=True, slots=True)
class Scene:
    """None is a thing that the dataset does not label, which is not the same as nothing being there."""

    size: tuple[int, int]
    known: dict[str, Terms]
    """Every term that the dataset has for `instrument`, `tissue`, `phase`, `step`, `action` and a triplet's parts."""
    current: dict[str, str]
    """The phase, step and action, where there is exactly one."""
    instruments: Terms | None
    boxes: tuple[LabelledBox, ...]
    tissues: tuple[Region, ...]
    triplets: tuple[Triplet, ...] | None
    criteria: dict[str, bool]
    pairs: tuple[Pair, ...]
    """Questions and answers that come with the dataset."""


def clean(sample: Sample, size: tuple[int, int]) -> Scene:
    """`size` is the width and height at which a model sees the frame."""
    known, current = {}, {}
    for kind, task in (("phase", PHASE), ("step", STEP), ("action", "action"), ("action", GESTURE)):
        if len(present := sample.present(task)) == 1:
            known[kind], current[kind] = _terms(sample.labels[task], kind), term(present[0], kind)

    classes = sample.mask.classes if sample.mask else ()
    known["tissue"] = _terms(label for label in classes if is_among("tissues", label))
    outlined = _terms(label for label in classes if is_among("instruments", label))
    regions = list(_regions(sample.mask)) if sample.mask and (outlined or known["tissue"]) else []

    instruments: Terms | None = None
    if DETECTION in sample.labels:
        known["instrument"], instruments = _terms(sample.labels[DETECTION]), _terms(sample.present(DETECTION))
        boxes = [LabelledBox(term(item.label), item.box) for item in sample.boxes or ()]
    else:
        known["instrument"] = outlined
        boxes = [LabelledBox(region.name, region.box) for region in regions if region.name in outlined]
        # A mask without a named instrument may still show one of a kind that the dataset does not outline.
        instruments = tuple(dict.fromkeys(item.label for item in boxes)) or None

    triplets = None
    if TRIPLET in sample.labels:
        triplets = tuple(dict.fromkeys(map(triplet_terms, sample.present(TRIPLET))))
        parts = zip(*map(triplet_terms, sample.labels[TRIPLET]), strict=True)
        known |= {
            part: tuple(sorted(set(terms))) for part, terms in zip(("actor", "verb", "target"), parts, strict=True)
        }

    tissues = tuple(region for region in regions if region.name in known["tissue"])
    criteria = {term(label): met for label, met in sample.labels.get(CVS, {}).items()}
    return Scene(size, known, current, instruments, tuple(boxes), tissues, triplets, criteria, pairs_for(sample.image))


def triplet_terms(label: str) -> Triplet:
    instrument, verb, target = map(term, label.split(","))
    return instrument, verb, target


def _terms(labels: Iterable[str], kind: str = "label") -> Terms:
    return tuple(dict.fromkeys(term(label, kind) for label in labels))


def _regions(mask: Mask) -> Iterator[Region]:
    """Each connected patch on its own, so that two needle drivers do not share one box."""
    indices = mask.load()
    height, width = indices.shape
    for index in sorted(set(np.unique(indices).tolist()) - {0, IGNORE}):
        patches, _ = ndimage.label(indices == index)
        areas = np.bincount(patches.ravel())[1:] / indices.size
        for (rows, columns), area in zip(ndimage.find_objects(patches), areas.tolist(), strict=True):
            if area >= _SPECK:
                box = columns.start / width, rows.start / height, columns.stop / width, rows.stop / height
                yield Region(term(mask.classes[index]), box, area)
