"""The critical view is all three criteria at once, and is reported criterion by criterion."""

from dataclasses import replace

import pytest

from memory_store.cases import Case
from perception.stage import FrameOutput, TaskOutput
from skills.lexicon import CRITERIA
from skills.provider import StoredEvidence
from tests.cases import add_case, evidence_of, run

QUERY = "seen(critical_view, before=first_clip)"
TWO, TRIANGLE, PLATE = CRITERIA


def analysed(store, plate=(), *, unsure=(), is_plate_validated=True):
    """The clipper comes at 300 s and leaves at 320 s, and its clip is only a candidate."""
    lanes = {
        "detection": {"clipper": [(300, 320)]},
        "event": {"clipping": []},
        "cvs": {TWO: [(200, 290)], TRIANGLE: [(240, 280)], PLATE: plate},
    }
    evidence = evidence_of(lanes, [(0, 600)], unsure=[("event", "clipping", 310, 314), *unsure])
    evidence.labels["cvs"][2] = replace(evidence.labels["cvs"][2], validated=is_plate_validated)
    return StoredEvidence(store, store.add_case(Case(name="case", duration=600), "pack", "pack", evidence).id)


def test_a_yes_cites_each_criterions_best_frame_while_all_three_hold(store):
    case = analysed(store, [(260, 270)])
    scores = {210: [0.99, 0.1, 0.1], 261: [0.9, 0.7, 0.7], 265: [0.8, 0.9, 0.7], 268: [0.8, 0.7, 0.9]}
    frames = [(time, time + 1, FrameOutput(tasks={"cvs": TaskOutput(own)})) for time, own in scores.items()]
    store.outputs.add(store.sources.of(case.case_id)[0], ["cvs"], frames)
    outcome = run(case, QUERY)
    assert outcome.value is True
    assert [(each.label, each.start) for each in outcome.citations[:3]] == [(TWO, 261), (TRIANGLE, 265), (PLATE, 268)]
    assert "two structures (best frame at 04:21)" in outcome.text
    assert outcome.text.endswith("no judgement of the surgeon or of safety.")


def test_a_no_names_what_rules_it_out(store):
    outcome = run(analysed(store, [(400, 410)]), QUERY)
    assert outcome.value is False
    assert "Ruled out: cystic plate exposed." in outcome.text
    apart = run(analysed(store, [(100, 110)]), QUERY)
    assert (apart.value, "not seen at the same time" in apart.text) == (False, True)


@pytest.mark.parametrize("plate", [[(260, 270)], []])
def test_an_unvalidated_criterion_gives_neither_yes_nor_no(store, plate):
    outcome = run(analysed(store, plate, is_plate_validated=False), QUERY)
    assert (outcome.status, "Left open: cystic plate exposed." in outcome.text) == ("unavailable", True)
    assert [(each.start, each.end) for each in outcome.citations if each.label == PLATE and each.unsure] == plate
    assert {TWO, TRIANGLE, "clipper"} <= {each.label for each in outcome.citations}


def test_an_unsure_earlier_clipper_is_a_place_to_look(store):
    outcome = run(analysed(store, [(260, 270)], unsure=[("detection", "clipper", 100, 103)]), QUERY)
    assert outcome.status == "unavailable"
    assert ("clipper", 100, True) in [(each.label, each.start, each.unsure) for each in outcome.citations]


@pytest.mark.parametrize("name", ["cvs", "CVS", "critical_view_of_safety"])
def test_no_name_for_it_settles_for_one_criterion(store, name):
    case = analysed(store)
    outcome = run(case, f"seen({name})")
    assert (outcome.value, outcome.query) == (False, "seen(critical_view)")
    assert run(case, "which(cvs)").value == [TWO, TRIANGLE]


def test_a_case_without_the_task_cannot_tell(store):
    outcome = run(add_case(store), QUERY)
    assert (outcome.status, "no label for \u201ccritical view\u201d" in outcome.text) == ("unavailable", True)
