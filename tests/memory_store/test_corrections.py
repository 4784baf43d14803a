import random
from contextlib import closing, suppress

import pytest

from memory_store.corrections import Corrections
from memory_store.store import Store
from perception.errors import InputError, NotFoundError
from perception.spans import Spans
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


def test_phases_never_overlap_whatever_is_moved_and_undone(store, case):
    corrections, draw = Corrections(store, case), random.Random(0)
    for _ in range(30):
        if (made := corrections.list()) and draw.random() < 0.3:
            corrections.undo(draw.choice(made).id)
        edges = [start for runs in phases(store, case) for start, _ in runs if start]
        with suppress(InputError):
            corrections.move_boundary(draw.choice(edges or [0]), draw.randrange(1, 100))
        runs = [run for runs in phases(store, case) for run in runs]
        assert sum(end - start for start, end in runs) == Spans(runs).duration == 100
