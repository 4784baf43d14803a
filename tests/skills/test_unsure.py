"""What is said where a model is unsure."""

import pytest

from perception.evidence import Shape
from tests.cases import add_case, run

PHASES = {"preparation": [(0, 290)], "clipping_cutting": [(320, 600)]}
BOUNDARY = [
    ("phase", "preparation", 290, 300, 0.7),
    ("phase", "preparation", 300, 320, 0.3),
    ("phase", "clipping_cutting", 290, 300, 0.3),
    ("phase", "clipping_cutting", 300, 320, 0.7),
]


@pytest.fixture
def case(store):
    lanes = {"phase": PHASES, "detection": {"hook": [(100, 200)], "scissors": [], "clipper": []}}
    candidates = [("detection", "scissors", 400, 404, 0.3), ("detection", "hook", 10, 12, 0.3)]
    return add_case(store, lanes, kind="pack", unsure=BOUNDARY + candidates)


@pytest.mark.parametrize(
    ("query", "value", "bounds", "said"),
    [
        ("duration(preparation)", 300, (290, 320), "took 5 min, give or take 20 s (00:00 to 05:00)."),
        ("start(clipping_cutting)", 300, (290, 320), "started at 05:00, give or take 20 s."),
        ("percent(preparation)", 50, (48.33, 53.33), "for 50%, give or take 3.4 points, of"),
        ("duration(between(start(video), end(preparation)))", 300, (290, 320), "5 min, give or take 20 s"),
        ("duration(hook)", 100, (100, 102), "It could be from 1 min 40 s to 1 min 42 s."),
        ("episodes(clipping_cutting)", 1, (1, 1), ""),
    ],
)
def test_a_figure_is_the_best_guess_between_its_bounds(case, query, value, bounds, said):
    outcome = run(case, query)
    assert (outcome.status, outcome.value, outcome.bounds) == ("answered", value, bounds)
    assert said in outcome.text


def test_an_unsure_boundary_does_not_hide_the_order_of_phases(case):
    assert run(case, "sequence(phases)").value == list(PHASES)
    assert run(case, "next_phase(preparation)").value == "clipping_cutting"
    assert run(case, "previous_phase(clipping_cutting)").value == "preparation"


def test_a_moment_between_two_phases_names_both(case):
    outcome = run(case, 'phase_at("5:10")')
    assert outcome.status == "unavailable"
    assert "unsure whether it was clipping and cutting or preparation" in outcome.text


def test_a_candidate_is_neither_a_yes_nor_a_no_but_a_place_to_look(case):
    for query in ("seen(scissors)", "never(scissors)", "start(scissors)", "count(instruments)"):
        outcome = run(case, query)
        assert outcome.status == "unavailable"
        assert ("scissors", 400, 404, True) in [(c.label, c.start, c.end, c.unsure) for c in outcome.citations]
    assert run(case, "seen(scissors, during=preparation)").value is False


def test_a_first_sighting_is_not_stated_past_an_earlier_candidate(case):
    outcome = run(case, "start(hook)")
    assert (outcome.status, outcome.bounds) == ("unavailable", (10, 100))
    assert run(case, "end(hook)").value == 200


@pytest.mark.parametrize(("chance", "status"), [(0.3, "answered"), (0.7, "unavailable")])
def test_a_list_is_not_stated_if_it_probably_lacks_something(store, chance, status):
    lanes = {"detection": {"hook": [(0, 9)], "scissors": [], "clipper": []}}
    case = add_case(store, lanes, kind="pack", unsure=[("detection", "scissors", 20, 30, chance)])
    for query, named in (("which(instruments)", "hook"), ("missing(instruments)", "clipper")):
        outcome = run(case, query)
        is_likely_whole = (status == "answered") == (named == "hook")
        assert (outcome.status == "answered") == is_likely_whole
        assert named in outcome.text and "scissors" in outcome.text


def test_a_label_that_is_not_validated_is_only_ever_a_candidate(store):
    case = add_case(store, {"event": {"smoke": [(5, 9)], "bleeding": []}}, kind="pack", validated=False)
    smoke, bleeding = run(case, "seen(smoke)"), run(case, "seen(bleeding)")
    assert smoke.status == bleeding.status == "unavailable"
    assert "too often wrong" in smoke.text and [(c.start, c.unsure) for c in smoke.citations] == [(5, True)]
    assert "cannot rule that out" in bleeding.text


@pytest.mark.parametrize(("score", "status"), [(0.95, "answered"), (0.8, "unavailable")])
def test_an_area_is_as_exact_as_its_mask(store, score, status):
    mask = Shape("segmentation", "liver", 0, 1, (0, 0, 1, 1), score, area=0.3)
    case = add_case(store, {"segmentation": {"liver": [(0, 1)]}}, 1, kind="pack", shapes=[mask], spread=4)
    outcome = run(case, "percent(liver, at=now)")
    assert outcome.status == status and outcome.bounds[0] < 30 < outcome.bounds[1]


def test_a_box_on_a_line_of_the_grid_or_a_doubtful_second_one_is_not_stated(store):
    boxes = [
        Shape("detection", "hook", 0, 1, (0.24, 0.4, 0.44, 0.6), 0.8),
        Shape("detection", "grasper", 0, 1, (0.0, 0.0, 0.2, 0.2), 0.8),
        Shape("detection", "grasper", 0, 1, (0.7, 0.7, 0.9, 0.9), 0.4, unsure=True),
    ]
    lanes = {"detection": {"hook": [(0, 1)], "grasper": [(0, 1)]}}
    case = add_case(store, lanes, 1, kind="pack", shapes=boxes, spread=0.3)
    assert run(case, "position(hook, at=now)").status == "unavailable"
    assert run(case, "position(grasper, at=now)").value == "top_left"
    counted = run(case, "in_frame(instruments, at=now)")
    assert (counted.status, counted.bounds) == ("unavailable", (2, 3))
