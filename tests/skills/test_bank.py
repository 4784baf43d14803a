from pathlib import Path

import pytest

from perception.evidence import Coverage, Evidence, Label
from skills.bank import BANK, reference
from tests.cases import OPERATION, add_case, open_store, run

ANSWERS = {
    "duration()": 600,
    'duration("calot")': 240,
    'duration("grasper", "hook")': 230,
    'duration("hook or clipper")': 425,
    'duration(without="instrument")': 20,
    'duration(without="hook", during="calot")': 20,
    'duration("hook", during="gallbladder dissection", at="first minute")': 50,
    'duration(longest("phase"))': 240,
    'share("hook", "gallbladder dissection")': 90,
    'first("clipper", at="second time")': 330,
    'first("hook", after="clipping")': 410,
    'first("bipolar")': False,
    'longest_stretch("hook")': 220,
    'sum(duration("preparation"), duration("calot"))': 300,
    'duration("hook", without="instrument")': 170,
    'share("calot", without="hook")': 8.33,
    'instruments(without="tools", during="calot")': ["clipper", "scissors", "bipolar"],
    'phases(without="phases")': [],
    'longest("phase", place="second longest")': "gallbladder_dissection",
    'latest("phase", place="penultimate")': "clipping_cutting",
    'exists("scissors", before=last("clipper"))': False,
    'phase(at="after 5 minutes")': "clipping_cutting",
    'phase(at=last("calot"))': "calot_triangle_dissection",
    'phase("scissors")': "clipping_cutting",
    "step()": "gallbladder_dissection",
    "phases()": list(OPERATION["phase"]),
    'phases("hook")': ["calot_triangle_dissection", "gallbladder_dissection"],
    'instruments("clipper")': ["grasper"],
    'instruments(during="preparation", at="at the end")': ["grasper"],
    'next("calot")': "clipping_cutting",
    'previous("preparation")': [],
    'shortest("instrument")': "scissors",
    'shortest("hook or bipolar")': "bipolar",
    'latest("instrument", during="clipping")': "grasper",
    'instruments("hook, clipper or scissors", at="5:10")': ["clipper"],
    'phase("preparation or calot", at="2:00")': "calot_triangle_dissection",
    'earliest("instrument", at="2:00")': ["grasper", "hook"],
    'count_different("instruments")': 4,
    'difference(first("clipper"), first("scissors"))': 55,
    'earlier(first("scissors"), first("clipper"))': False,
    'more(duration("hook"), "6 min")': True,
    'more(episodes("clipper"), "twice")': False,
    'duration("hook", "dissecting the gallbladder")': 180,
    'duration("dissect")': 310,
    'first("cystic duct", "clipped")': 310,
    'targets("hook")': ["gallbladder", "cystic_duct"],
    'verbs("clipper", at="5:35")': [],
    'instruments("clipping", "cystic duct")': ["clipper"],
    'actions(at="0:20")': ["grasper,retract,gallbladder"],
}


@pytest.fixture(scope="module")
def operation(tmp_path_factory):
    return add_case(open_store(tmp_path_factory.mktemp("store")))


@pytest.mark.parametrize(("plan", "value"), ANSWERS.items())
def test_answers(operation, plan, value):
    result = run(operation, plan)
    assert (result.status, result.value, type(result.value)) == ("answered", value, type(value)), result.text


@pytest.mark.parametrize(
    ("plan", "reason"),
    [
        ('exists("bleeding")', "no label for “bleeding”"),
        ('phase(at="10:01")', "outside the recording"),
        ('exists("scissors", "cut", "cystic duct")', "no label"),
        ('phase(at=first("bipolar"))', "never in view"),
        ('difference(first("hook"), first("bipolar"))', "nothing to compare"),
        ("events()", "no events"),
        ('position("hook", at="2:00")', "does not say where"),
        ('count("grasper", at="2:00")', "no boxes"),
        ("clinical_advice()", "cannot give clinical advice"),
    ],
)
def test_what_the_evidence_cannot_tell(operation, plan, reason):
    result = run(operation, plan)
    assert (result.status, result.value) == ("unavailable", None)
    assert reason in result.text


def test_an_answer_says_what_it_measured_and_cites_it(operation):
    result = run(operation, 'duration("calot")')
    assert result.statement == "Calot triangle dissection took 4 min (01:00 to 05:00)."
    assert [(c.label, c.start, c.end, c.source) for c in result.citations] == [
        ("calot_triangle_dissection", 60, 300, "import:labels")
    ]


def test_now_cuts_the_timeline(operation):
    assert run(operation, 'exists("clipper")', at=200).value is False
    assert run(operation, 'duration("hook", during="current phase")', at=200).value == 130
    assert run(operation, "phase()", at=300).value == "clipping_cutting"
    assert run(operation, 'phase(at="5:00")', at=200).status == "unavailable"
    assert run(operation, "recent_context()", at=340).value.count("clipper") == 1
    assert max(c.end for c in run(operation, "current_state()", at=200).citations) == 200


def test_an_action_is_not_mistaken_for_the_phase_of_that_name(store):
    case = add_case(store, {"phase": {"gallbladder_retraction": [(0, 9)]}, "detection": {"grasper": [(0, 9)]}})
    assert run(case, 'duration("grasper", "retract the gallbladder")').status == "unavailable"


def test_a_blank_span_is_not_an_empty_one(store):
    case = add_case(store, {"detection": {"hook": []}}, 15, seen=[(0, 5), (10, 15)], unusable=[(5, 10)])
    assert "field was not visible" in run(case, 'instruments(at="7 s")').text
    overall = run(case, 'exists("hook")')
    assert overall.value is False
    assert "covers 67%" in overall.statement


def test_a_failure_is_never_a_no(store):
    case = add_case(store, {"event": {"bleeding": []}}, 10, seen=[(0, 8)], failed=[(8, 10)])
    result = run(case, 'exists("bleeding")')
    assert result.status == "unavailable"
    assert "not analysed" in result.text


@pytest.mark.parametrize(
    ("kind", "seen_from", "doubted"), [("pack", 50, True), ("pack", 12, False), ("import", 50, False)]
)
def test_an_action_without_its_instrument_is_doubted(store, kind, seen_from, doubted):
    lanes = {"detection": {"scissors": [(seen_from, 60)]}, "triplet": {"scissors,cut,cystic_duct": [(10, 14)]}}
    result = run(add_case(store, lanes, kind=kind), 'first("cut", "cystic duct")')
    assert any("saw no scissors at 00:10" in caveat for caveat in result.caveats) == doubted


def test_weak_unvalidated_assumed_and_corrected_evidence_is_said(store):
    lanes = {"phase": {"preparation": [(0, 100)]}}
    case = add_case(store, lanes, kind="pack", score=0.4, validated=False, procedures=("cholecystectomy",))
    rejection = Evidence({"phase": [Label("preparation")]}, [Coverage("phase", 90, 100, label="preparation")])
    store.sources.add(case.case_id, "correction", "1", rejection)
    result = run(case, 'duration("preparation")')
    assert result.value == 90
    assert all(word in result.statement for word in ("low", "validated", "cholecystectomy is assumed", "correction"))


def test_a_case_is_compared_with_others_of_its_procedure(store):
    def case(seconds, **options):
        return add_case(store, {"phase": {"preparation": [(0, seconds)]}}, **options)

    mine = case(100)
    assert run(mine, 'versus_other_cases("preparation")').status == "unavailable"
    case(30), case(60), case(200), case(500, procedure="gastric_bypass")
    result = run(mine, 'versus_other_cases("preparation")')
    assert result.value == 100
    assert "In 3 other cases the median is 1 min" in result.text


@pytest.mark.parametrize("plan", ['episodes("hook")', "instruments()", "global_events()", "summary()", "phases()"])
def test_observations_do_not_grow_with_the_recording(store, plan):
    def observed(seconds):
        flicker = [(start, start + 1) for start in range(0, seconds, 2)]
        rest = [(end, end + 1) for _, end in flicker]
        lanes = {"detection": {"hook": flicker}, "event": {"smoke": flicker}, "phase": {"a": flicker, "b": rest}}
        return run(add_case(store, lanes, seconds), plan)

    short, long = observed(600), observed(7200)
    assert len(long.statement.split()) <= len(short.statement.split())
    assert len(long.citations) <= len(short.citations)


def test_the_docs_list_every_skill_as_it_describes_itself():
    docs = (Path(__file__).parents[2] / "docs" / "skills.md").read_text(encoding="utf-8")
    assert reference() in docs, "run `python -m skills.bank` and paste its table"
    assert all(skill.description for skill in BANK.values())
