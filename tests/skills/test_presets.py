"""The paper's nine tools and `measure`, with their documented arguments."""

import pytest

from skills.errors import QueryError
from skills.presets import PRESETS
from tests.cases import OPERATION, add_case, run

ANSWERS = {
    'measure(what="duration")': 600,
    'measure(what="duration", of=["calot"])': 240,
    'measure(what="duration", during="calot")': 240,
    'measure(what="duration", of=["grasper", "hook"])': 230,
    'measure(what="duration", of=["hook or clipper"])': 425,
    'measure(what="duration", without="instrument")': 20,
    'measure(what="duration", without="hook", during="calot")': 20,
    'measure(what="duration", of=["hook"], during="gallbladder dissection", at="first minute")': 50,
    'measure(what="duration", of=["hook"], without="instrument")': 170,
    'measure(what="duration", of=["hook", "dissecting the gallbladder"])': 180,
    'measure(what="duration", of=["dissect"])': 310,
    'measure(what="duration", after="calot", before="8:00")': 180,
    'measure(what="share", of=["hook", "gallbladder dissection"])': 90,
    'measure(what="share", of=["calot"], without="hook")': 8.33,
    'measure(what="first", of=["clipper"], at="second time")': 330,
    'measure(what="first", of=["hook"], after="clipping")': 410,
    'measure(what="first", of=["bipolar"])': False,
    'measure(what="first", of=["cystic duct", "clipped"])': 310,
    'measure(what="last", of=["clipper"])': 340,
    'measure(what="episodes", of=["clipper"])': 2,
    'measure(what="longest_stretch", of=["hook"])': 220,
    'measure(what="mean_stretch", of=["hook"])': 200,
    'measure(what="first_end", of=["hook"])': 290,
    'measure(what="first_end", of=["bipolar"])': False,
    'measure(what="last_start", of=["hook"])': 410,
    'measure(what="exists", of=["hook"], during="calot", at="last 2 minutes")': True,
    'measure(what="exists", of=["hook"], during="calot", at="previous 2 minutes")': False,
    'instruments(without="tools", during="calot")': ["clipper", "scissors", "bipolar"],
    'instruments(of=["clipper"])': ["grasper"],
    'instruments(during="preparation", at="at the end")': ["grasper"],
    'instruments(of=["hook, clipper or scissors"], at="5:10")': ["clipper"],
    'instruments(of=["clipping", "cystic duct"])': ["clipper"],
    'actions(what="actions", at="0:20")': ["grasper,retract,gallbladder"],
    'actions(what="targets", of=["hook"])': ["cystic_duct", "gallbladder"],
    'actions(what="verbs", of=["clipper"], at="5:35")': [],
    'actions(what="tools_that", of=["retract"])': ["grasper"],
    'stage(what="phase", at="after 5 minutes")': "clipping_cutting",
    'stage(what="phase", of=["scissors"])': "clipping_cutting",
    'stage(what="phase", of=["preparation or calot"], at="2:00")': "calot_triangle_dissection",
    'stage(what="step")': "gallbladder_dissection",
    'phase_history(what="phases")': list(OPERATION["phase"]),
    'phase_history(what="steps", of=["hook"])': ["calot_triangle_dissection", "gallbladder_dissection"],
    'phase_history(what="phases", without="phases")': [],
    'phase_history(what="phases", without="hook")': ["preparation", "clipping_cutting"],
    'current_state(at="0:05")': ["preparation"],
    "recent_context()": ["gallbladder_dissection", "hook", "hook,dissect,gallbladder"],
}

SELECTION = {"during", "at", "after", "before", "of", "without"}


@pytest.mark.parametrize(("call", "value"), ANSWERS.items())
def test_answers(operation, call, value):
    outcome = run(operation, call)
    assert (outcome.status, outcome.value, type(outcome.value)) == ("answered", value, type(value)), outcome.text


def test_the_documented_arguments_are_kept():
    assert {name: set(preset.arguments.model_fields) for name, preset in PRESETS.items()} == {
        **dict.fromkeys(["instruments", "anatomy", "events"], SELECTION),
        **{name: {"what", *SELECTION} for name in ("actions", "stage", "phase_history", "measure")},
        "current_state": SELECTION - {"of", "without"},
        "recent_context": set(),
        "global_events": set(),
    }


def test_anatomy_and_events(store):
    case = add_case(store, {"segmentation": {"liver": [(0, 9)], "hook": [(0, 9)]}, "event": {"smoke": [(5, 7)]}})
    assert run(case, 'anatomy(at="3 s")').value == ["liver"]
    assert run(case, 'events(before="4 s")').value == []
    assert "smoke (2 s in 1 episode: 00:05 to 00:07)" in run(case, "global_events()").text


def test_presets_count_from_now(operation):
    assert run(operation, 'measure(what="duration", of=["hook"], during="current phase")', at=200).value == 130
    assert run(operation, 'stage(what="phase")', at=300).value == "clipping_cutting"
    assert run(operation, "recent_context()", at=340).value.count("clipper") == 1
    assert max(citation.end for citation in run(operation, "current_state()", at=200).citations) == 200


def test_an_action_is_not_mistaken_for_the_phase_of_that_name(store):
    case = add_case(store, {"phase": {"gallbladder_retraction": [(0, 9)]}, "detection": {"grasper": [(0, 9)]}})
    assert run(case, 'measure(what="duration", of=["grasper", "retract the gallbladder"])').status == "unavailable"


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        ('measure(of=["hook"])', "what"),
        ('measure(what="exists")', "needs a label"),
        ('instruments(colour="red")', "colour"),
        ("instruments(hook)", "named arguments"),
        ('instruments(at="teatime")', "Which time"),
        ('instruments(at="second time")', "needs a label"),
    ],
)
def test_a_wrong_argument_is_named(operation, call, problem):
    with pytest.raises(QueryError, match=problem):
        run(operation, call)
