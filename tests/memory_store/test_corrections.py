from contextlib import closing

import pytest

from memory_store.corrections import Corrections
from memory_store.store import Store
from perception.errors import InputError, NotFoundError
from perception.spans import Spans
from skills.provider import StoredEvidence
from tests.cases import add_case, evidence_of, run
from tests.labelled import PHASES, add_labelled


@pytest.fixture
def store(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/db", str(tmp_path))) as store:
        yield store


@pytest.fixture
def case(store):
    return add_labelled(store).id


def phases(store, case):
    return [list(store.timeline(case).lane("phase", label).present) for label in PHASES]


@pytest.mark.parametrize(
    ("to", "expected"),
    [(25, [[(0, 25)], [(25, 60)]]), (5, [[(0, 5)], [(5, 60)]]), (60, [[(0, 60)], []])],
)
def test_a_boundary_moves_either_way_and_back(store, case, to, expected):
    before, corrections = phases(store, case), Corrections(store, case)
    correction = corrections.move_boundary(20, to)
    assert phases(store, case)[:2] == expected
    corrections.undo(correction.id)
    assert phases(store, case) == before and corrections.list() == []


def test_the_same_move_can_be_made_again(store, case):
    corrections = Corrections(store, case)
    for at, to in [(20, 25), (25, 20), (20, 25)]:
        corrections.move_boundary(at, to)
    assert phases(store, case)[0] == [(0, 25)] and len(corrections.list()) == 3


def test_a_rejected_finding_is_absent_and_loses_its_boxes(store, case):
    Corrections(store, case).reject("detection", "hook", 0, 45)
    lane = store.timeline(case).lane("detection", "hook")
    assert list(lane.present) == [(70, 80)] and 15 in lane.seen
    assert 45 not in lane.seen, "a rejection says nothing about frames that nobody saw"
    assert store.shapes(lane, Spans.of(0, 100)) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.move_boundary(33, 35), "no phase boundary at 00:33"),
        (lambda c: c.move_boundary(20, 61), "between 00:00 and 01:00"),
        (lambda c: c.move_boundary(20, 20), "already"),
        (lambda c: c.move_boundary(10, 12, "detection"), "Only a phase"),
        (lambda c: c.reject("detection", "scissors", 0, 100), "no finding of 'scissors'"),
        (lambda c: c.resize("phase", PHASES[1], 20, 60, (10, 200)), "recording ends at 01:40"),
        (lambda c: c.resize("phase", PHASES[0], 0, 20, (5, 70)), "end at 01:00 at the latest"),
        (lambda c: c.resize("detection", "hook", 10, 25, (5, 25)), "no episode of 'hook'"),
        (lambda c: c.add("event", "smoke", 9, 5), "end must come after the start"),
        (lambda c: c.add("event", "?!", 5, 9), "needs a letter"),
        (lambda c: c.add("tools", "hook", 5, 9), "no task 'tools'"),
        (lambda c: c.add("triplet", "hook dissects", 5, 9), "an instrument, a verb and a target"),
        (lambda c: c.relabel("detection", "hook", 10, 30, "L-Hook"), "labelled hook already"),
        (lambda c: c.merge("detection", "hook", 10, 30), "nothing to merge"),
    ],
)
def test_a_correction_that_makes_no_sense_is_refused(store, case, change, message):
    with pytest.raises(InputError, match=message):
        change(Corrections(store, case))
    assert Corrections(store, case).list() == []


def test_undo_removes_only_this_cases_corrections(store, case):
    elsewhere = Corrections(store, add_labelled(store).id).move_boundary(20, 25)
    for source_id in (elsewhere.id, store.sources.of(case)[0].id):
        with pytest.raises(NotFoundError):
            Corrections(store, case).undo(source_id)


@pytest.mark.parametrize("moves", [[(20, 30), (30, 40)], [(20, 40), (40, 30)], [(20, 40), (40, 5), (5, 30)]])
def test_undoing_an_earlier_move_leaves_the_boundary_where_the_last_put_it(store, case, moves):
    corrections = Corrections(store, case)
    *earlier, _ = [corrections.move_boundary(*move) for move in moves]
    for correction in earlier:
        corrections.undo(correction.id)
        assert phases(store, case) == [[(0, moves[-1][1])], [(moves[-1][1], 60)], [(60, 100)]]


def test_both_ends_move_in_one_correction_and_outlast_the_addition_that_they_moved(store, case):
    corrections = Corrections(store, case)
    corrections.resize("phase", PHASES[1], 20, 60, (70, 80))
    assert phases(store, case) == [[(0, 70)], [(70, 80)], [(80, 100)]] and len(corrections.list()) == 1
    added = corrections.add("detection", "scissors", 32, 36)
    corrections.resize("detection", "scissors", 32, 36, (33, 39))
    corrections.undo(added.id)
    assert list(store.timeline(case).lane("detection", "scissors").present) == [(33, 39)]


def test_a_time_means_the_edge_that_shows_as_that_second_or_is_a_sliver_away(store):
    case = add_case(store, {"phase": {"a": [(0, 10.96)], "b": [(10.96, 20.2)], "c": [(20.2, 30)]}}, 30).case_id
    Corrections(store, case).add("phase", "c", 10, 19.9)
    assert [list(lane.present) for lane in store.timeline(case).lanes("phase")] == [[(0, 10.96)], [], [(10.96, 30)]]


def test_an_addition_rules_nothing_out_until_the_span_is_reviewed(store, case):
    corrections, evidence = Corrections(store, case), StoredEvidence(store, case)
    corrections.add("event", "Bleed", 10, 15)
    assert run(evidence, "seen(bleed)").value is True and run(evidence, "duration(bleeding)").status == "unavailable"
    corrections.review("event", None, 0, 100)
    outcome = run(evidence, "duration(bleeding)")
    assert (outcome.value, outcome.bounds) == (5, (5, 5)) and "correction" in outcome.text


def test_a_review_keeps_what_is_shown_and_leaves_earlier_corrections_to_be_undone(store):
    lanes = {"detection": {"scissors": []}, "triplet": {"scissors,cut,a": [], "scissors,cut,b": []}, "event": {}}
    case = add_case(store, lanes, 100, kind="pack", unsure=[("detection", "scissors", 50, 60)]).case_id
    corrections = Corrections(store, case)
    added = corrections.add("event", "cutting", 10, 15)
    corrections.review(None, None, 0, 100)
    assert [(each.label, each.start, each.end) for each in store.timeline(case).intervals()] == [("cutting", 10, 15)]
    assert 55 in store.timeline(case).lane("detection", "scissors").seen
    corrections.undo(added.id)
    assert store.timeline(case).intervals() == []


def test_an_added_label_casts_no_doubt_on_the_model_elsewhere(store):
    case = add_case(store, {"event": {"cutting": [(10, 20)]}}, 100, kind="pack").case_id
    Corrections(store, case).add("triplet", "Scissors, divide, cystic duct", 50, 55)
    assert [each.label for each in store.timeline(case).intervals()] == ["cutting", "scissors,divide,cystic_duct"]


def test_a_relabelled_instrument_keeps_its_boxes(store, case):
    def boxes():
        lanes = store.timeline(case).lanes("detection")
        return [[shape.start for shape in store.shapes(lane, Spans.of(18, 22))] for lane in lanes]

    Corrections(store, case).relabel("detection", "hook", 20, 30, "shears")
    assert boxes() == [[18, 19], [20, 21]]
    Corrections(store, case).relabel("detection", "scissors", 21, 30, "hook")
    assert boxes() == [[18, 19, 21], [20]]


def test_an_imported_episode_without_boxes_keeps_the_models(store, case):
    store.sources.add(case, "import", "mine", evidence_of({"detection": {"hook": [(28, 35)]}}, [(0, 100)]))
    shapes = store.shapes(store.timeline(case).lane("detection", "hook"), Spans.of(0, 100))
    assert [shape.start for shape in shapes] == [28, 29]


def test_an_imported_phase_replaces_the_models_whatever_labels_it_knows(store, case):
    store.sources.add(case, "import", "mine", evidence_of({"phase": {"suturing": [(10, 70)]}}, [(10, 70)]))
    assert phases(store, case) == [[(0, 10)], [], [(70, 100)]]
