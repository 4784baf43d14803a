"""Made-up cases, written straight into a store."""

from memory_store.cases import Case
from memory_store.store import Store
from perception.evidence import Coverage, Evidence, Finding, Label
from skills.provider import StoredEvidence
from skills.query import run_query
from skills.view import CaseView

OPERATION = {
    "phase": {
        "preparation": [(0, 60)],
        "calot_triangle_dissection": [(60, 300)],
        "clipping_cutting": [(300, 400)],
        "gallbladder_dissection": [(400, 600)],
    },
    "detection": {
        "grasper": [(10, 200), (280, 500)],
        "hook": [(70, 290), (410, 590)],
        "clipper": [(305, 320), (330, 340)],
        "scissors": [(360, 370)],
        "bipolar": [],
    },
    "triplet": {
        "hook,dissect,cystic_duct": [(70, 200)],
        "hook,dissect,gallbladder": [(410, 590)],
        "grasper,retract,gallbladder": [(10, 200)],
        "clipper,clip,cystic_duct": [(310, 315)],
        "clipper,null_verb,null_target": [(330, 340)],
    },
}


def open_store(folder):
    return Store(f"sqlite:///{folder / 'surgeye.db'}", str(folder / "media"))


def evidence_of(lanes, seen, *, unusable=(), failed=(), shapes=(), unsure=(), **label_options):
    """`unsure` has (task, label, start, end), and perhaps a probability."""
    states = {"seen": seen, "unusable": unusable, "failed": failed}
    return Evidence(
        {task: [Label(name, **label_options) for name in labels] for task, labels in lanes.items()},
        [Coverage(task, *span, state) for task in lanes for state, spans in states.items() for span in spans],
        [Finding(task, name, *span) for task in lanes for name, spans in lanes[task].items() for span in spans]
        + [Finding(*(*each, 0.5)[:5], unsure=True) for each in unsure],
        list(shapes),
    )


def add_case(store, lanes=OPERATION, duration=600, *, seen=None, kind="import", procedure=None, **options):
    evidence = evidence_of(lanes, [(0, duration)] if seen is None else seen, **options)
    case = Case(name="case", duration=duration, status="ready", procedure=procedure)
    return StoredEvidence(store, store.add_case(case, kind, "labels", evidence, "cholecystectomy").id)


def run(provider, query, at=None):
    return run_query(CaseView(provider, at), query)
