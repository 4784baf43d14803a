from contextlib import closing

import pytest

from memory_store.corrections import Corrections
from perception.errors import InputError
from perception.evidence import Coverage, Evidence, Finding, Label
from perception.spans import Spans
from tests.cases import add_case, evidence_of, open_store

CUT = "scissors,cut,cystic_duct"
LANES = {
    "phase": {"preparation": [(0, 40)], "clipping_cutting": [(50, 100)]},
    "detection": {"scissors": [(60, 70)]},
    "segmentation": {"scissors": [(0, 100)], "liver": [(0, 100)]},
    "triplet": {CUT: [(55, 80)]},
    "event": {"cutting": [(10, 20), (65, 90)]},
}
UNSURE = [("phase", "preparation", 40, 50), ("phase", "clipping_cutting", 40, 50), ("detection", "scissors", 70, 75)]


@pytest.fixture
def store(tmp_path):
    with closing(open_store(tmp_path)) as store:
        yield store


@pytest.fixture
def case(store):
    return add_case(store, LANES, 100, kind="pack", unsure=UNSURE).case_id


def bands(store, case, task, label):
    lane = store.timeline(case).lane(task, label)
    assert not lane.unsure & lane.seen and not lane.present - lane.seen
    return list(lane.present), list(lane.unsure)


def test_nothing_is_surer_than_what_it_rests_on(store, case):
    assert bands(store, case, "triplet", CUT) == ([(60, 70)], [(70, 75)])
    assert bands(store, case, "segmentation", "scissors") == ([(60, 70)], [(70, 75)])
    assert bands(store, case, "event", "cutting") == ([(65, 70)], [(70, 75)])
    assert bands(store, case, "segmentation", "liver") == ([(0, 100)], [])
    assert 15 in store.timeline(case).lane("event", "cutting").seen


@pytest.mark.parametrize("kind", ["pack", "import"])
def test_rejecting_an_instrument_takes_its_action_event_and_mask(store, kind):
    case = add_case(store, LANES, 100, kind=kind).case_id
    rejection = Corrections(store, case).reject("detection", "scissors", 0, 100)
    resting = [("triplet", CUT), ("event", "cutting"), ("segmentation", "scissors")]
    assert not any(67 in store.timeline(case).lane(*key).present for key in resting)
    Corrections(store, case).undo(rejection.id)
    assert all(67 in store.timeline(case).lane(*key).present for key in resting)


def test_imported_labels_need_no_support(store):
    assert bands(store, add_case(store, LANES, 100).case_id, "triplet", CUT) == ([(55, 80)], [])


def test_confirming_an_event_confirms_what_it_needs(store, case):
    Corrections(store, case).confirm("event", "cutting", 72, 100)
    assert bands(store, case, "detection", "scissors") == ([(60, 70), (72, 75)], [(70, 72)])
    with pytest.raises(InputError, match="Nothing is unsure"):
        Corrections(store, case).confirm("event", "cutting", 72, 100)


def test_confirming_a_phase_rules_its_rival_out(store, case):
    Corrections(store, case).confirm("phase", "preparation", 40, 50)
    assert bands(store, case, "phase", "preparation") == ([(0, 50)], [])
    assert bands(store, case, "phase", "clipping_cutting") == ([(50, 100)], [])


@pytest.mark.parametrize(("at", "to"), [(40, 43), (50, 43), (45, 20), (45, 60), (40, 40), (50, 50)])
def test_moving_an_unsure_boundary_settles_it(store, case, at, to):
    Corrections(store, case).move_boundary(at, to)
    assert bands(store, case, "phase", "preparation") == ([(0, to)], [])
    assert bands(store, case, "phase", "clipping_cutting") == ([(to, 100)], [])


def test_a_boundary_is_not_moved_over_a_likely_third_phase(store):
    lanes = {"phase": LANES["phase"] | {"calot_triangle_dissection": []}}
    case = add_case(store, lanes, 100, kind="pack", unsure=[("phase", "calot_triangle_dissection", 40, 50, 0.6)])
    with pytest.raises(InputError, match="may be Calot"):
        Corrections(store, case.case_id).move_boundary(45, 42)


def test_an_older_pack_does_not_speak_where_a_newer_one_is_unsure(store):
    case = add_case(store, {"detection": {"hook": [(0, 50)]}}, 100, kind="pack").case_id
    newer = evidence_of({"detection": {"hook": []}}, [(0, 100)], unsure=[("detection", "hook", 10, 20)])
    store.sources.add(case, "pack", "newer", newer)
    assert bands(store, case, "detection", "hook") == ([], [(10, 20)])


@pytest.mark.parametrize("calibrated", [False, True])
def test_a_label_that_is_not_validated_is_never_asserted(store, case, calibrated):
    labels = {"detection": [Label("irrigator", validated=False, rules_out=calibrated or None)]}
    found = Evidence(labels, [Coverage("detection", 0, 100)], [Finding("detection", "irrigator", 5, 9)])
    store.sources.add(case, "pack", "weak", found)
    assert bands(store, case, "detection", "irrigator") == ([], [(5, 9)])
    absent = Spans([(0, 5), (9, 100)]) if calibrated else Spans()
    assert store.timeline(case).lane("detection", "irrigator").seen == absent
