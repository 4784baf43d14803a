"""A case's findings as text, for the ablation that has no skills."""

from math import ceil

from bench.questions.wording import clock
from memory_store.store import Store
from perception.evidence import Shape
from perception.spans import Spans


def finding_lines(store: Store, case_id: str) -> list[str]:
    """A line for each second."""
    timeline = store.timeline(case_id)
    seconds = ceil(timeline.duration)
    found: list[dict[str, list[str]]] = [{} for _ in range(seconds)]
    for task in timeline.labels:
        for lane in timeline.lanes(task):
            present = lane.present & Spans.of(0, seconds)
            details: dict[int, list[str]] = {t: [] for start, end in present for t in range(ceil(start), ceil(end))}
            for shape in store.shapes(lane, present) if present else ():
                for second in filter(details.__contains__, range(ceil(shape.start), ceil(shape.end))):
                    details[second].append(_geometry(shape))
            name = lane.label.replace("_", " ").replace(",", " ")
            for second, notes in details.items():
                found[second].setdefault(task, []).extend([name + note for note in notes] or [name])
    return [
        f"{clock(second)} " + ("; ".join(f"{task}: {', '.join(names)}" for task, names in tasks.items()) or "nothing")
        for second, tasks in enumerate(found)
    ]


def _geometry(shape: Shape) -> str:
    if shape.area is not None:
        return f" {shape.area:.0%}"
    left, top, right, bottom = shape.box
    return f" at x={(left + right) / 2:.1f} y={(top + bottom) / 2:.1f}"
