"""A case's model against its imported labels: how far they agree, and where they do not.

Only time that both have looked at is scored, and corrections count for neither.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations

from pydantic import BaseModel, Field

from memory_store.lanes import Lane
from memory_store.timeline import STAGES, Timeline
from perception.spans import Spans
from surgeye.exports.lanes import TaskView, in_reading_order, name, task_view, union

MAX_DISAGREEMENTS = 200


class LabelScore(BaseModel):
    """By time. What the model is unsure of counts as not found."""

    label: str
    name: str
    precision: float | None = Field(description="Null if the model never finds it.")
    recall: float | None = Field(description="Null if the labels never have it.")
    f1: float | None


class TaskScore(BaseModel):
    labels: TaskView
    model: TaskView
    scores: list[LabelScore] = Field(description="For each label that either side has, or the model is unsure of.")
    f1: float | None = Field(description="The mean over the labels that the imported ones have.")
    accuracy: float | None = Field(description="For phases: the share of labelled time with the model's phase right.")
    unknown: list[str] = Field(description="The names of imported labels that the model does not have.")


class Disagreement(BaseModel):
    task: str
    start: float
    end: float
    labelled: str | None = Field(description="The name of what the labels have there, or null if only the model does.")
    found: str | None = Field(description="The name of what the model has there, or null if it rules the label out.")


class Scoring(BaseModel):
    tasks: list[TaskScore]
    disagreements: list[Disagreement] = Field(description=f"The {MAX_DISAGREEMENTS} longest, and the longest first.")
    count: int = Field(description="Of all disagreements. Time that the model is unsure of is none.")


def score(timeline: Timeline) -> Scoring:
    labels, model = timeline.only("import"), timeline.only("pack")
    tasks = in_reading_order(labels.labels.keys() & model.labels.keys())
    found = [each for task in tasks for each in _disagreements(task, labels, model)]
    found.sort(key=lambda each: (round(each.start - each.end, 3), each.start))
    scores = [_task_score(task, labels, model, timeline) for task in tasks]
    return Scoring(tasks=scores, disagreements=found[:MAX_DISAGREEMENTS], count=len(found))


def _task_score(task: str, labels: Timeline, model: Timeline, whole: Timeline) -> TaskScore:
    staged = union(lane.present for lane in labels.lanes(task)) if task in STAGES else Spans()
    pairs = [(labels.lane(task, lane.label), lane) for lane in model.lanes(task)]
    scores = [each for pair in pairs if (each := _label_score(*pair, staged))]
    f1s = [each.f1 or 0.0 for each in scores if each.recall is not None]
    both = staged & union(lane.looked for lane in model.lanes(task))
    right = union(labelled.present & found.present for labelled, found in pairs)
    return TaskScore(
        labels=task_view(labels, task, whole),
        model=task_view(model, task, whole),
        scores=scores,
        f1=_share(sum(f1s), len(f1s)),
        accuracy=_share(right.duration, both.duration),
        unknown=[name(lane.label) for lane in labels.lanes(task) if lane.label not in model.labels[task]],
    )


def _label_score(labelled: Lane, found: Lane, staged: Spans) -> LabelScore | None:
    """Where the labels have a phase, they rule out the model's others, even ones that they do not know."""
    both = (labelled.seen | staged) & found.looked
    true, said = labelled.present & both, found.present & both
    if not (true or said or found.unsure & both):
        return None
    right = (true & said).duration
    return LabelScore(
        label=found.label,
        name=name(found.label),
        precision=_share(right, said.duration),
        recall=_share(right, true.duration),
        f1=_share(2 * right, true.duration + said.duration),
    )


def _disagreements(task: str, labels: Timeline, model: Timeline) -> Iterator[Disagreement]:
    names: Sequence[str] = [*dict.fromkeys([*labels.labels[task], *model.labels[task]])]
    clashes: list[tuple[str | None, str | None, Spans]] = []
    if task in STAGES:
        pairs = permutations(names, 2)
        clashes += [(a, b, labels.lane(task, a).present & model.lane(task, b).present) for a, b in pairs]
    told = union(spans for *_, spans in clashes)
    for label in names:
        labelled, found = labels.lane(task, label), model.lane(task, label)
        clashes.append((label, None, (labelled.present & found.seen) - found.present - told))
        clashes.append((None, label, (found.present & labelled.seen) - labelled.present - told))
    for theirs, ours, spans in clashes:
        for start, end in spans:
            yield Disagreement(
                task=task, start=start, end=end, labelled=theirs and name(theirs), found=ours and name(ours)
            )


def _share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None
