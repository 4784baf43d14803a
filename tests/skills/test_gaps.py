"""What is said where the evidence has gaps, or cannot be fully trusted."""

from perception.evidence import Coverage, Evidence, Label
from tests.cases import add_case, run


def test_a_blank_span_is_not_an_empty_one(store):
    case = add_case(store, {"detection": {"hook": []}}, 15, seen=[(0, 5), (10, 15)], unusable=[(5, 10)])
    assert "field was not visible" in run(case, 'which(instruments, at="7 s")').text
    assert run(case, 'seen(hook, after="4 s", before="11 s")').status == "unavailable"
    overall = run(case, "seen(hook)")
    assert overall.value is False
    assert "covers 67%" in overall.text


def test_a_failure_is_never_a_no(store):
    case = add_case(store, {"event": {"bleeding": []}}, 10, seen=[(0, 8)], failed=[(8, 10)])
    outcome = run(case, "seen(bleeding)")
    assert outcome.status == "unavailable"
    assert "analysis failed" in outcome.text


def test_what_may_be_at_the_edge_of_unusable_time_may_go_on_through_it(store):
    case = add_case(store, {"detection": {"hook": []}}, seen=[(0, 100), (130, 600)], unusable=[(110, 130)])
    assert run(case, "duration(hook)").bounds == (0, 30)


def test_a_glimpse_proves_a_sighting_and_nothing_more(store):
    glimpse = add_case(store, {"detection": {"hook": [(10, 60)], "clipper": []}}, seen=[(10, 60)])
    for query in (
        "always(hook)",
        "seen(others(hook))",
        "all_seen(instruments)",
        "episodes(hook) > 1",
        "start(clipper)",
    ):
        outcome = run(glimpse, query)
        assert outcome.status == "unavailable"
        assert "only 8% of that span is covered" in outcome.text
    last, found = run(glimpse, "end(hook)"), run(glimpse, "which(instruments)")
    assert (run(glimpse, "seen(hook)").value, last.value, last.bounds, found.value) == (True, 60, (60, 600), ["hook"])
    assert "could be from 01:00 to 10:00" in last.text
    assert "leaves open whether clipper should be added" in found.text


def test_an_amount_is_answered_only_if_its_bounds_are_tight(store):
    lanes = {"detection": {"hook": [(0, 300)], "clipper": [(0, 20)]}}
    case = add_case(store, lanes, seen=[(0, 570)])
    hook, clipper = run(case, "duration(hook)"), run(case, "duration(clipper)")
    assert (hook.status, hook.value, hook.bounds) == ("answered", 300, (300, 330))
    assert (clipper.status, clipper.value, clipper.bounds) == ("unavailable", None, (20, 50))
    assert "could be from 20 s to 50 s" in clipper.text


def test_the_length_of_an_extreme_episode_can_be_known_without_its_place(store):
    lanes = {"detection": {"hook": [(0, 100), (200, 250), (260, 310), (400, 410)]}}
    case = add_case(store, lanes, seen=[(0, 250), (260, 600)], unusable=[(250, 260)])
    longest = run(case, "duration(longest_episode(hook))")
    assert (longest.value, longest.bounds) == (100, (100, 110))
    assert run(case, "start(longest_episode(hook))").status == "unavailable"
    assert run(case, "start(shortest_episode(hook))").value == 400


def test_unusable_time_between_two_phases_does_not_hide_their_order(store):
    lanes = {"phase": {"preparation": [(0, 100)], "clipping_cutting": [(110, 600)], "gallbladder_dissection": []}}
    case = add_case(store, lanes, seen=[(0, 100), (110, 600)], unusable=[(100, 110)])
    assert run(case, "next_phase(preparation)").value == "clipping_cutting"
    assert run(case, "previous_phase(clipping_cutting)").value == "preparation"


def test_a_ranking_that_is_too_close_to_call_gives_the_figures(store):
    case = add_case(store, {"detection": {"hook": [(0, 100)], "grasper": [(0, 95)]}}, seen=[(0, 590)])
    outcome = run(case, "longest(instruments)")
    assert outcome.status == "unavailable"
    assert outcome.text.endswith(
        "too close to call between the hook (1 min 40 s to 1 min 50 s) and the grasper (1 min 35 s to 1 min 45 s)."
    )


def test_assumed_and_corrected_evidence_is_said(store):
    lanes = {"phase": {"preparation": [(0, 100)]}}
    case = add_case(store, lanes, kind="pack", procedures=("cholecystectomy",))
    rejection = Evidence({"phase": [Label("preparation")]}, [Coverage("phase", 90, 100, label="preparation")])
    store.sources.add(case.case_id, "correction", "1", rejection)
    outcome = run(case, "duration(preparation)")
    assert outcome.value == 90
    assert all(word in outcome.text for word in ("cholecystectomy is assumed", "correction"))
