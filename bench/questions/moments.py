"""Facts about one labelled moment: what is there, whether something is, and how many, how large and where."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from bench.questions.fact import Fact, is_askable, kinds
from bench.questions.question import Scene
from perception.datasets import Sample
from perception.datasets.as_evidence import evidence_from_samples
from perception.evidence import DETECTION, SEGMENTATION, TRIPLET

_CELLS = (("top_left", "top", "top_right"), ("left", "centre", "right"), ("bottom_left", "bottom", "bottom_right"))
_CELL_MARGIN = 0.03
_VISIBLE_PERCENT = 1
_MEASURABLE_PERCENT = 3
_CLEAR_LEAD = 1.2
_TOOL_WORDS = ("instrument", "tool", "grasper", "hook", "forceps", "scissors", "needle", "suction", "clamp", "probe")


def facts_of_moment(scene: Scene, sample: Sample) -> Iterator[Fact]:
    for task, flags in sample.labels.items():
        if task == TRIPLET:
            yield from _actions(scene, sample)
        elif f"which_{task}" in kinds():
            yield from _identities(scene, task, dict(flags), {task: sample.present(task)})
    if DETECTION in sample.labels:
        yield from _instruments(scene, sample)
    if sample.mask is not None:
        yield from _masks(scene, sample, sample.mask.classes[1:])


def _identities(scene: Scene, task: str, flags: dict[str, bool], proof: dict[str, object]) -> Iterator[Fact]:
    absent = frozenset(label for label, present in flags.items() if not present)
    for label in filter(is_askable, flags):
        yield Fact(f"has_{task}", scene, flags[label], proof, {"label": label})
        if flags[label]:
            yield Fact(f"which_{task}", scene, label, proof, false=absent)


def _actions(scene: Scene, sample: Sample) -> Iterator[Fact]:
    flags, labelled = sample.labels[TRIPLET], sample.present(TRIPLET)
    proof = {TRIPLET: labelled}
    parts = {
        label: dict(zip(("instrument", "verb", "target"), label.split(","), strict=True))
        for label in flags
        if is_askable(label) and label.count(",") == 2
    }
    for label, triplet in parts.items():
        yield Fact("has_triplet", scene, flags[label], proof, triplet)
    active = [triplet for label, triplet in parts.items() if flags[label]]
    if len(active) == len(labelled):  # Whether an idle instrument counts as an action is a matter of taste.
        yield Fact("action_count", scene, len(active), proof)
    for asked, given in (("verb", "instrument"), ("target", "instrument"), ("instrument", "target")):
        everything = frozenset(triplet[asked] for triplet in parts.values())
        for subject in dict.fromkeys(triplet[given] for triplet in active):
            true = dict.fromkeys(triplet[asked] for triplet in active if triplet[given] == subject)
            for answer in true:
                yield Fact(f"action_{asked}", scene, answer, proof, {given: subject}, everything.difference(true))


def _instruments(scene: Scene, sample: Sample) -> Iterator[Fact]:
    if sample.boxes is None:
        present = sample.present(DETECTION)
        yield Fact("instrument_types", scene, len(present), {DETECTION: present})
        return
    proof = {"boxes": [[box.label, *(round(corner, 3) for corner in box.box)] for box in sample.boxes]}
    yield Fact("instrument_count", scene, len(sample.boxes), proof)
    copies = Counter(box.label for box in sample.boxes)
    for box in sample.boxes:
        left, top, right, bottom = box.box
        column, row = _third((left + right) / 2), _third((top + bottom) / 2)
        if copies[box.label] == 1 and column is not None and row is not None:
            yield Fact("instrument_place", scene, _CELLS[row][column], proof, {"label": box.label})


def _third(position: float) -> int | None:
    """None beside a dividing line, where two people could name different cells."""
    lines = (1 / 3, 2 / 3)
    return None if any(abs(position - line) < _CELL_MARGIN for line in lines) else sum(position > x for x in lines)


def _masks(scene: Scene, sample: Sample, classes: tuple[str, ...]) -> Iterator[Fact]:
    shapes = evidence_from_samples([replace(sample, time=0, boxes=None)]).shapes
    areas = {shape.label: round(100 * (shape.area or 0), 2) for shape in shapes}
    proof: dict[str, object] = {"area_percent": areas}
    # A few pixels are neither plainly there nor absent.
    flags = {label: label in areas for label in classes if areas.get(label, 100) >= _VISIBLE_PERCENT}
    yield from _identities(scene, SEGMENTATION, flags, proof)
    for label, area in areas.items():
        if area >= _MEASURABLE_PERCENT:
            yield Fact("area", scene, area, proof, {"label": label})
    ranked = sorted(areas, key=areas.__getitem__, reverse=True)
    if len(ranked) > 1 and areas[ranked[0]] >= _CLEAR_LEAD * areas[ranked[1]] and not _is_tool(ranked[0]):
        yield Fact("largest_structure", scene, ranked[0], proof)


def _is_tool(label: str) -> bool:
    return any(word in label for word in _TOOL_WORDS)
