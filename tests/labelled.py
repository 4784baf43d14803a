"""Small cases without footage whose every figure is known."""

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


def unsure_evidence():
    """100 s. Preparation gives way to clipping somewhere in 20-30 s, and clipping to dissection in 60-62 s.

    The hook is in view at 10-30 s, and perhaps until 31 s and at 50-56 s. Scissors may be at 28-29 s and 70-80 s, and
    so may their cut at 72-76 s. Each of those seconds has a box. The clipper is absent.
    """
    cut = "scissors,cut,cystic_duct"
    labels = {"phase": PHASES, "detection": ("hook", "scissors", "clipper"), "triplet": (cut,)}
    findings = [
        *map(Finding, ["phase"] * 3, PHASES, (0, 30, 62), (20, 60, 100)),
        Finding("phase", PHASES[0], 20, 30, 0.4, unsure=True),
        Finding("phase", PHASES[1], 20, 30, 0.6, unsure=True),
        *(Finding("phase", label, 60, 62, 0.5, unsure=True) for label in PHASES[1:]),
        Finding("detection", "hook", 10, 30, 0.9),
        Finding("detection", "hook", 30, 31, 0.7, unsure=True),
        Finding("detection", "hook", 50, 56, 0.5, unsure=True),
        Finding("detection", "scissors", 28, 29, 0.3, unsure=True),
        Finding("detection", "scissors", 70, 80, 0.6, unsure=True),
        Finding("triplet", cut, 72, 76, 0.4, unsure=True),
    ]
    boxes = {"hook": (0.1, 0.2, 0.3, 0.6), "scissors": (0.6, 0.2, 0.9, 0.6)}
    return Evidence(
        {task: [Label(label) for label in names] for task, names in labels.items()},
        [Coverage(task, 0, 100) for task in labels],
        findings,
        [
            Shape(each.task, each.label, time, time + 1, boxes[each.label], each.score)
            for each in findings
            if each.task == "detection"
            for time in range(each.start, each.end)
        ],
    )


def add_unsure(store, name="unsure.mp4"):
    case = Case(name=name, procedure="cholecystectomy", duration=100, status="ready", progress=1)
    return store.add_case(case, "pack", "doubting", unsure_evidence())


def add_surgeons(store):
    """The ids of four cases by name. By date, a fellow's preparations take 50, 30 and 10 s, and a resident's 40 s."""
    cases = {"a": ("Fellow", 2, 30), "b": ("Fellow", 1, 50), "c": ("Fellow", 3, 10), "d": ("Resident", 4, 40)}
    ids = {name: add_labelled(store, name, boundary=seconds).id for name, (*_, seconds) in cases.items()}
    store.cases.describe(
        {ids[n]: {"surgeon": who, "date": f"2024-0{month}-10"} for n, (who, month, _) in cases.items()}
    )
    return ids
