"""The six tasks: where their questions come from, how they are worded, and what the arena score takes from each."""

from collections.abc import Mapping
from dataclasses import dataclass

SUITE = "surgvlm"
MCQ, OV = "mcq", "ov"
PROTOCOLS = (MCQ, OV)
LOCALISATION, VQA, PHASE, ACTION, TRIPLET, CVS = "localisation", "vqa", "phase", "action", "triplet", "cvs"

UNTAUGHT = "untaught"
"""The value of a contestant's answer when it has no labels for the task at all, which makes the task missing for it."""


@dataclass(frozen=True, slots=True)
class Task:
    headline: str
    """The metric that goes into the arena score."""
    datasets: tuple[str, ...]
    """The paper's dataset, then substitutes. The first that has frames is used."""
    wordings: dict[str, str]
    """By topic. The tuning data uses none of them."""


TASKS = {
    LOCALISATION: Task(
        "miou",
        ("endovis2017", "m2cai16-tool-locations", "cholect50"),
        {"instrument_box": "Give the bounding box of the {instrument}."},
    ),
    VQA: Task(
        "accuracy",
        ("endovis2018", "cholect50"),
        {
            "given": "{question}",
            "instrument_place": "Where in the frame is the {instrument}?",
            "instrument_at": "Which instrument is at the {place}?",
            "largest_tissue": "Which tissue fills most of the frame?",
            "verb": "What is the {instrument} doing?",
            "target": "Which tissue is the {instrument} acting on?",
        },
    ),
    PHASE: Task("accuracy", ("cholec80", "cholect50"), {"phase": "Which phase of the operation is this?"}),
    ACTION: Task("accuracy", ("sar-rarp50",), {"action": "Which surgical gesture is being performed?"}),
    TRIPLET: Task("triplet_accuracy", ("cholect50", "cholect45"), {"triplets": "Which action triplets are shown?"}),
    CVS: Task(
        "accuracy", ("endoscapes",), {"criterion": "Is this criterion of the critical view of safety met: {criterion}?"}
    ),
}


def arena_score(tasks: Mapping[str, Mapping[str, object] | None]) -> float | None:
    """The sum of the six headline metrics, out of 600. None unless all six are there."""
    headlines = [(tasks.get(name) or {}).get(task.headline) for name, task in TASKS.items()]
    numbers = [value for value in headlines if isinstance(value, int | float)]
    return round(sum(numbers), 2) if len(numbers) == len(TASKS) else None
