"""Random operations, second by second, with gaps in their evidence and the ways to fill those."""

from dataclasses import dataclass, replace
from itertools import groupby, product

import numpy as np

from memory_store.cases import Case
from perception import masks
from perception.evidence import Coverage, Evidence, Finding, Label, Shape
from skills.provider import StoredEvidence

LENGTH = 12
GRID = 5
LABELS = {
    "phase": ["preparation", "calot_triangle_dissection", "clipping_cutting"],
    "detection": ["grasper", "hook", "clipper"],
    "segmentation": ["liver", "fat"],
    "triplet": ["hook,dissect,fat", "hook,retract,liver", "grasper,retract,liver"],
    "event": ["smoke"],
}


def runs(seconds):
    return [[second for _, second in run] for _, run in groupby(enumerate(sorted(seconds)), lambda x: x[1] - x[0])]


@dataclass(frozen=True)
class World:
    frames: dict
    """By label and then by second, the cells that each instance covers. A label is present at the seconds it has."""
    unseen: dict
    """By task, the seconds that nobody looked at."""
    unusable: frozenset
    at: int | None

    @property
    def seconds(self):
        return frozenset(range(LENGTH if self.at is None else self.at + 1))

    @property
    def now(self):
        return LENGTH if self.at is None else self.at

    def filled(self, rng):
        """One way that the operation may really have gone."""
        frames = {label: dict(found) for label, found in self.frames.items()}
        for task, labels in LABELS.items():
            for label, found in _drawn(rng, task, sorted(self.unseen[task])).items():
                frames[label] |= found
            for run in runs(self.unusable):
                edges = {run[0] - 1, run[-1] + 1} & self.seconds
                going_on = [label for label in labels if edges & frames[label].keys() and rng.random() < 0.5]
                for label in rng.sample(going_on, 1) if task == "phase" and going_on else going_on:
                    frames[label] |= {second: [] for second in run}
        return replace(self, frames=frames)

    def stored(self, store):
        evidence = Evidence({task: [*map(Label, labels)] for task, labels in LABELS.items()})
        for task, second in product(LABELS, range(LENGTH)):
            state = "unusable" if second in self.unusable else "failed" if second in self.unseen[task] else "seen"
            if state != "failed" or second % 2:  # The other half was never analysed.
                evidence.coverage.append(Coverage(task, second, second + 1, state))
            for label in (label for label in LABELS[task] if second in self.frames[label]):
                evidence.findings.append(Finding(task, label, second, second + 1))
                evidence.shapes += [_shape(task, label, second, cells) for cells in self.frames[label][second]]
        case = Case(name="case", duration=LENGTH, status="ready")
        return StoredEvidence(store, store.add_case(case, "import", "labels", evidence, "cholecystectomy").id)


def random_world(rng, *, gaps):
    def gap(chance):
        starts = [rng.randrange(LENGTH) for _ in range(2) if gaps and rng.random() < chance]
        return frozenset(second for start in starts for second in range(start, min(start + rng.randint(1, 3), LENGTH)))

    unusable = gap(0.4)
    unseen = {task: gap(0.35) - unusable for task in LABELS}
    frames = {}
    for task in LABELS:
        frames |= _drawn(rng, task, sorted(set(range(LENGTH)) - unusable - unseen[task]))
    return World(frames, unseen, unusable, rng.choice([None, None, rng.randrange(LENGTH)]))


def _drawn(rng, task, seconds):
    """Labels that tend to stay as they are, or that flicker. Phases never overlap."""
    labels, change = LABELS[task], rng.choice([0.1, 0.3, 0.5, 1])
    frames, present = {label: {} for label in labels}, None
    for second in seconds:
        if present is None or rng.random() < change:
            some = [label for label in labels if rng.random() < 0.5]
            present = rng.sample(some, 1) if task == "phase" and some else some
        for label in present:
            frames[label][second] = _instances(rng, task)
    return frames


def _instances(rng, task):
    if task == "segmentation":
        return [frozenset(rng.sample(list(product(range(GRID), repeat=2)), rng.randint(1, 4)))]
    if task != "detection":
        return []
    corners = [(rng.randrange(GRID - 1), rng.randrange(GRID - 1)) for _ in range(rng.choice([1, 1, 1, 2]))]
    return [frozenset(product(range(x, x + rng.randint(1, 2)), range(y, y + rng.randint(1, 2)))) for x, y in corners]


def _shape(task, label, second, cells):
    xs, ys = zip(*cells, strict=True)
    box = min(xs) / GRID, min(ys) / GRID, (max(xs) + 1) / GRID, (max(ys) + 1) / GRID
    if task == "detection":
        return Shape(task, label, second, second + 1, box)
    mask = np.zeros((GRID, GRID), bool)
    mask[ys, xs] = True
    return Shape(task, label, second, second + 1, box, mask=masks.encode(mask), area=len(cells) / GRID**2)
