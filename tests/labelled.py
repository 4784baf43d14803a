"""A small case without footage whose every figure is known."""

import numpy as np

from memory_store.cases import Case
from perception import masks
from perception.evidence import Coverage, Evidence, Finding, Label, Shape

PHASES = ("preparation", "clipping_cutting", "gallbladder_dissection")
LIVER = np.zeros((20, 40), bool)
LIVER[5:15, 20:36] = True


def add_labelled(store, name="labelled.mp4", *, tool="hook", boundary=20):
    """100 s. Phases change at `boundary` and 60 s. The tool is in view at 10-30 s and 70-80 s, and scissors never.

    Instruments were looked for until 90 s, except in the unusable span 40-50 s.
    """
    labels = {"phase": PHASES, "detection": (tool, "scissors"), "segmentation": ("liver",)}
    spans = {"phase": [(0, 100)], "detection": [(0, 40), (50, 90)], "segmentation": [(0, 100)]}
    evidence = Evidence(
        labels={task: [Label(label) for label in names] for task, names in labels.items()},
        coverage=[Coverage(task, *span) for task, seen in spans.items() for span in seen]
        + [Coverage("detection", 40, 50, "unusable")],
        findings=[
            *map(Finding, ["phase"] * 3, PHASES, (0, boundary, 60), (boundary, 60, 100)),
            Finding("detection", tool, 10, 30, 0.9),
            Finding("detection", tool, 70, 80, 0.7),
            Finding("segmentation", "liver", 20, 21),
        ],
        shapes=[
            *(Shape("detection", tool, t, t + 1, (0.1, 0.2, 0.3, 0.6), 0.9, 1) for t in range(10, 30)),
            Shape("segmentation", "liver", 20, 21, (0.5, 0.25, 0.9, 0.75), mask=masks.encode(LIVER), area=0.2),
        ],
    )
    case = Case(name=name, procedure="cholecystectomy", duration=100, status="ready", progress=1)
    return store.add_case(case, "pack", "known", evidence)
