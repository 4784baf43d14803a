"""Queries about one made-up operation, which is labelled throughout."""

import pytest

from skills.query import run_query
from skills.view import CaseView
from tests.cases import add_case, run

ANSWERS = {
    "duration(video)": 600,
    "duration(longest(phases))": 240,
    "duration(preparation) + duration(calot)": 300,
    "duration(dissect)": 310,
    "time_between(start(scissors), start(clipper))": 55,
    "longest(phases, rank=2)": "gallbladder_dissection",
    "latest(phases, rank=2)": "clipping_cutting",
    "latest(instruments, during=clipping_cutting)": "grasper",
    'earliest(instruments, at="2:00")': ["grasper", "hook"],
    "shortest(instruments)": "scissors",
    "shortest([hook, bipolar])": "bipolar",
    "shortest(others(hook))": "scissors",
    'longest([hook, bipolar], at="2:00")': "hook",
    "phase_at(end(calot))": "calot_triangle_dissection",
    "next_phase(calot)": "clipping_cutting",
    "previous_phase(preparation)": [],
    "count(instruments)": 4,
    "count([hook, hook])": 1,
    "instruments": ["grasper", "hook", "clipper", "scissors"],
    "others(hook, grasper)": ["clipper", "scissors"],
    "start(bipolar)": False,
}

TRUTHS = {
    "seen(scissors, before=end(clipper))": False,
    "start(scissors) < start(clipper)": False,
    'duration(hook) > "6 min"': True,
    "episodes(clipper) > 2": False,
    "episodes(clipper) == 2": True,
    "episodes(clipper) > 1": True,
    "episodes(scissors) > 1": False,
    "episodes(bipolar) > 1": False,
    "always(grasper)": False,
    'always(grasper, during="clipping phase")': True,
    "always(bipolar)": False,
    'always(hook, at="2:00")': True,
    "all_seen(instruments)": False,
    "all_seen(phases)": True,
    "all_seen([hook, scissors])": True,
    "all_seen([hook, scissors], during=calot)": False,
    "which(instruments, during=preparation) == grasper": True,
    "which(instruments, during=calot) == hook": False,
    "which(instruments, during=calot) == [hook, grasper]": True,
    'which(instruments, at="0:05") == hook': False,
    'identify(instruments, at="0:05") in [hook, grasper]': False,
    "not seen(hook | bipolar)": False,
    "not seen(hook | bipolar, during=preparation)": True,
    'not seen(action(hook, dissect, cystic_duct), after="5:00")': True,
    "seen(others(hook))": True,
    "action(hook, dissect)": True,
    "next_phase(calot) == clipping": True,
    "longest(phases) == preparation": False,
    "start(grasper) == start(instruments)": True,
    "start(hook) == start(instruments)": False,
    "sequence(phases) == [preparation, calot, clipping_cutting, gallbladder_dissection]": True,
    "sequence(phases) == [calot, preparation, clipping_cutting, gallbladder_dissection]": False,
}


@pytest.mark.parametrize(("query", "value"), ANSWERS.items())
def test_answers(operation, query, value):
    outcome = run(operation, query)
    assert (outcome.status, outcome.value, type(outcome.value)) == ("answered", value, type(value)), outcome.text


@pytest.mark.parametrize(("query", "holds"), TRUTHS.items())
def test_truths(operation, query, holds):
    outcome = run(operation, query)
    assert outcome.value is holds, outcome.text
    assert outcome.text.startswith("Yes, " if holds else "No, ")


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("seen(bleeding)", "no label for “bleeding”"),
        ("seen(phase.hook)", "no label for “hook”"),
        ('phase_at("10:01")', "outside the recording"),
        ("seen(action(scissors, cut, cystic_duct))", "no label"),
        ("phase_at(start(bipolar))", "The bipolar was never in view, so"),
        ("start(hook) - start(bipolar)", "The bipolar was never in view, so"),
        ("always(hook, during=bipolar)", "The bipolar was never in view, so"),
        ("percent(hook, of=bipolar)", "The bipolar was never in view, so"),
        ("always(hook, after=gallbladder_dissection)", "The recording has no time after"),
        ("duration(hook) / duration(bipolar)", "divide by zero"),
        ("longest(phases, rank=9)", "the evidence shows 4 phases"),
        ("others(hook, preparation)", "of different kinds"),
        ("which(events)", "no events"),
        ('position(hook, at="2:00")', "does not say where"),
        ("seen(near(hook, grasper))", "does not say where"),
        ('in_frame(grasper, at="2:00")', "no boxes"),
        ("advice()", "cannot give clinical advice"),
    ],
)
def test_unavailable_names_the_real_reason(operation, query, reason):
    outcome = run(operation, query)
    assert (outcome.status, outcome.value) == ("unavailable", None)
    assert reason in outcome.text


def test_now_cuts_the_timeline(operation):
    assert run(operation, "seen(clipper)", at=200).value is False
    assert run(operation, "duration(hook, during=phase_at(now))", at=200).value == 130
    assert run(operation, "phase_at(now)", at=300).value == "clipping_cutting"
    assert run(operation, "latest(phases)", at=300).value == "clipping_cutting"
    assert run(operation, 'phase_at("5:00")', at=200).status == "unavailable"
    assert run(operation, 'seen(hook, during=~last("30 s"))', at=100).value is False
    assert max(citation.end for citation in run(operation, "describe(at=now)", at=200).citations) == 200


def test_an_ambiguous_name_offers_each_reading(operation):
    for query in ("duration(dissection)", "duration(phase.dissection)"):
        outcome = run(operation, query)
        assert outcome.status == "unclear"
        assert [run(operation, choice.query).value for choice in outcome.choices] == [240, 200]


def test_a_query_can_name_an_earlier_one(operation):
    outcome = run_query(CaseView(operation), "phase_at(that)", {"that": "start(clipper)"})
    assert (outcome.value, outcome.query) == ("clipping_cutting", "phase_at(start(clipper))")


def test_a_case_is_compared_with_others_of_its_procedure(store):
    def case(seconds, **options):
        return add_case(store, {"phase": {"preparation": [(0, seconds)]}}, **options)

    mine, query = case(100), "versus_other_cases(duration(preparation))"
    assert run(mine, query).status == "unavailable"
    case(30), case(60), case(200), case(500, procedure="gastric_bypass")
    outcome = run(mine, query)
    assert outcome.value == 100
    assert "In 3 other cases the median is 1 min" in outcome.text


def test_action_labels_that_are_not_triplets_have_no_parts(store):
    case = add_case(store, {"triplet": {"suturing": [(0, 9)]}})
    assert run(case, "which(actions)").value == ["suturing"]
    assert run(case, "target_of()").status == "unavailable"
