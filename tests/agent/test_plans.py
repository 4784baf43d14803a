"""The graph with a model that writes whole plans."""

import pytest

from agent.agent import Agent
from agent.reading import read
from perception.errors import InputError
from skills.lexicon import lexicon_for
from tests.cases import OPERATION, add_case
from tests.engines import ScriptedEngine


def ask(store, question, plans):
    answer = Agent(ScriptedEngine({question: plans}), store).ask(question, add_case(store))
    return answer, store.traces.get(answer.trace_id).steps


def test_a_result_feeds_the_next_call_and_the_trace_has_both(store):
    answer, steps = ask(store, "Which phase has the first scissors?", 'phase(at=first("scissors"))')
    assert (answer.status, answer.value) == ("answered", "clipping_cutting")
    assert [step["type"] for step in steps] == ["model", "verify", "skill", "skill"]
    assert (steps[-1]["arguments"]["at"], steps[-1]["served"]) == ("$1", "memory")


@pytest.mark.parametrize(
    ("question", "careless", "careful", "value"),
    [
        ("Any hook in preparation?", 'exists("hook")', 'exists("hook", during="preparation")', False),
        ("Any hook at 0:05?", 'exists("hook")', 'exists("hook", at="0:05")', False),
        ("How long with no hook?", 'duration("hook")', 'duration(without="hook")', 200),
        ("When did they wrap up preparation?", 'first("preparation")', 'last("preparation")', 60),
        (
            "Time from Calot to clipping?",
            'duration("calot", "clipping")',
            'difference(first("calot"), first("clipping"))',
            240,
        ),
        ("When does the last hook episode start?", 'last("hook")', 'last_start("hook")', 410),
        ("Average time of a hook episode?", 'duration("hook")', 'mean_stretch("hook")', 200),
        ("Hook time as a percentage?", 'duration("hook")', 'share("hook")', 66.67),
        (
            "Any hook before the scissors?",
            'exists("scissors", before="hook")',
            'exists("hook", before="scissors")',
            True,
        ),
        (
            "Is the hook used more than the scissors?",
            'more(duration("scissors"), duration("hook"))',
            'more(duration("hook"), duration("scissors"))',
            True,
        ),
        (
            "Which phase is the second longest?",
            'longest("phase")',
            'longest("phase", place="second longest")',
            "gallbladder_dissection",
        ),
        ("Scissors at 0:05, yes or no?", 'exists("scissors")', 'exists("scissors", at="0:05")', False),
        ("How many tools are there at 0:05?", 'phase(at="0:05")', 'count_different("tools", at="0:05")', 0),
        ("Which phase went quickest?", 'earliest("phase")', 'shortest("phase")', "preparation"),
        (
            "What percent of preparation has the hook?",
            'share("preparation", during="hook")',
            'share("hook", during="preparation")',
            0,
        ),
        (
            "List all that the clipper clips.",
            'tools_that("clipper", "clips")',
            'targets("clipper", "clips")',
            ["cystic_duct"],
        ),
        ("Is the hook in this frame?", 'exists("hook")', 'exists("hook", at="this frame")', False),
        (
            "At 5:10, clipper or hook?",
            'phase("clipper or hook", at="5:10")',
            'instruments("clipper or hook", at="5:10")',
            ["clipper"],
        ),
        (
            "Which tool is working on the gallbladder at 8:00?",
            'instruments("gallbladder", at="8:00")',
            'tools_that("gallbladder", at="8:00")',
            "hook",
        ),
        (
            "What is the surgeon working with at 5:10: hook or clipper?",
            'tools_that("hook or clipper", at="5:10")',
            'instruments("hook or clipper", at="5:10")',
            ["clipper"],
        ),
        ("Is the hook at the top at 0:05?", 'exists("hook", at="0:05")', 'on_top("hook", at="0:05")', False),
        ("Which tool is at the bottom at 0:05?", 'largest("tool", at="0:05")', 'bottommost("tool", at="0:05")', []),
        ("Was the hook used throughout?", 'exists("hook")', 'always("hook")', False),
        ("Were all instruments used?", 'exists("instruments")', 'every("instruments")', False),
        ("Were both the hook and scissors used?", 'exists("hook", "scissors")', 'every("hook", "scissors")', True),
        ("Was the hook the only tool?", 'exists("hook")', 'only("hook")', False),
        ("Did they go back to Calot?", 'exists("calot")', 'recurs("calot")', False),
        ("Was the clipper used only once?", 'exists("clipper")', 'equal(episodes("clipper"), "once")', False),
        (
            "Was the grasper the first tool?",
            'earlier(first("grasper"), first("tool"))',
            'same("grasper", earliest("tool"))',
            True,
        ),
        ("Was the hook never used?", 'exists("hook")', 'never("hook")', False),
        ("Was the bipolar absent?", 'exists("bipolar")', 'never("bipolar")', True),
        ("Was preparation skipped?", 'exists("preparation")', 'never("preparation")', False),
        (
            "Any tool other than the grasper in preparation?",
            'exists("grasper", during="preparation")',
            'any_other("grasper", during="preparation")',
            False,
        ),
        (
            "How long was the hook used outside Calot?",
            'duration("hook", during="calot")',
            'duration("hook", without="calot")',
            180,
        ),
        (
            "Was the clipper used for most of the operation?",
            'exists("clipper")',
            'more(share("clipper"), "most")',
            False,
        ),
        (
            "Was the clipper used at least twice?",
            'more(episodes("clipper"), "twice")',
            'at_least(episodes("clipper"), "twice")',
            True,
        ),
        (
            "Did clipping come right after preparation?",
            'later(first("clipping"), first("preparation"))',
            'same("clipping", next("preparation"))',
            False,
        ),
        ("How many tools were in view at once?", 'count_different("tools")', 'count_at_once("tools")', 2),
        ("Were there ever three tools in view?", 'exists("tools")', 'at_least(count_at_once("tools"), "three")', False),
        (
            "Were there ever three tools in view?",
            'at_least(count_different("tools"), "three")',
            'at_least(count_at_once("tools"), "three")',
            False,
        ),
        (
            "Was the hook used for at least 2 minutes?",
            'at_least(share("hook"), "2 minutes")',
            'at_least(duration("hook"), "2 minutes")',
            True,
        ),
        ("Any hook during Calot?", 'exists("hook", at=first("calot"))', 'exists("hook", during="calot")', True),
        ("What was the last tool used?", "instruments(at=last())", 'latest("tool")', "hook"),
        (
            "Was the hook used at least 2 minutes?",
            'at_least(duration("hook", at="2 minutes"), "2 minutes")',
            'at_least(duration("hook"), "2 minutes")',
            True,
        ),
        (
            "Which phase came second?",
            'earliest("phase")',
            'earliest("phase", place="second")',
            "calot_triangle_dissection",
        ),
        (
            "Did the scissors follow the clipper?",
            'exists("scissors", "clipper")',
            'later(first("scissors"), first("clipper"))',
            True,
        ),
        (
            "Is the hook used more in Calot or preparation?",
            'exists("hook", "calot or preparation")',
            'phase("hook", "calot or preparation")',
            "calot_triangle_dissection",
        ),
        ("Which tools dissect?", 'targets("dissect")', 'tools_that("dissect")', ["hook"]),
        ("At 0:05, is the hook there?", 'instruments("hook", at="0:05")', 'exists("hook", at="0:05")', False),
        ("Is the hook in view now?", 'exists("hook")', 'exists("hook", at="now")', False),
    ],
)
def test_a_plan_that_drops_part_of_the_question_is_retried_then_unclear(store, question, careless, careful, value):
    assert ask(store, question, [careless, careful])[0].value == value
    answer, steps = ask(store, question, careless)
    assert (answer.status, answer.value) == ("unclear", None)
    assert not any(step["type"] == "skill" for step in steps)


@pytest.mark.parametrize(
    "question", ["Was a stapler used?", "Did the hook break?", "Was the hook rusty?", "Was there a hook injury?"]
)
def test_a_concept_that_the_evidence_lacks_is_not_swapped_for_a_label(store, question):
    assert ask(store, question, 'exists("hook")')[0].status == "unavailable"


@pytest.mark.parametrize(
    "question",
    [
        "Is the hook normal?",
        "What type of hook was it?",
        "Was the hook left inside?",
        "Was the hook open at 2:00?",
        "Did they use the hook correctly?",
        "Is the hook behind the grasper?",
    ],
)
def test_a_claim_in_ordinary_words_is_not_answered_by_presence(store, question):
    assert ask(store, question, 'exists("hook")')[0].status == "unavailable"


@pytest.mark.parametrize(
    "question", ["Was the hook used as well?", "Is the hook in the full video?", "Did the hook turn up?"]
)
def test_the_same_words_may_only_frame_a_question(store, question):
    assert ask(store, question, 'exists("hook")')[0].value is True


@pytest.mark.parametrize(
    ("question", "plan"),
    [
        ("Was the hook used twice as long as the grasper?", 'more(duration("hook"), duration("grasper"))'),
        ("How many surgeons were there?", 'count_different("instrument")'),
        ("How many times did they change instruments?", 'episodes("instruments")'),
    ],
)
def test_one_count_is_not_given_for_another(store, question, plan):
    assert ask(store, question, plan)[0].status == "unclear"


@pytest.mark.parametrize("plan", ['episodes("hooks")', "clinical_advice()"])
def test_things_cannot_be_counted_over_time(store, plan):
    answer, _ = ask(store, "How many hooks were used?", plan)
    assert answer.status == "unavailable"
    assert "cannot tell hooks apart" in answer.answer


def test_a_moment_is_not_compared_with_a_length(store):
    assert ask(store, "Hook: less?", 'less(first("hook"), duration("hook"))')[0].status == "unclear"


def test_the_middle_of_the_operation_is_a_time(store):
    plan = 'exists("grasper", at="the middle of the operation")'
    assert "05:00" in ask(store, "Any grasper in the middle of the operation?", plan)[0].answer


def test_a_real_word_is_not_passed_over_as_a_typo(store):
    assert ask(store, "Is there connective tissue?", 'exists("tissue")')[0].status == "unavailable"
    assert ask(store, "Any stones near the hook?", 'exists("hook")')[0].status == "unavailable"
    assert ask(store, "How many diferent tools?", 'count_different("tools")')[0].value == 4


def test_a_remark_beside_the_question_may_say_anything(store):
    assert ask(store, "For my trainees: was the hook used? Marvellous.", 'exists("hook")')[0].value is True
    assert ask(store, "Preparation felt slow. How long was it?", 'duration("preparation")')[0].value == 60
    assert ask(store, "How many tools, hook included?", 'count_different("tools")')[0].value == 4
    assert ask(store, "Look at the hook. Is it rusty?", 'exists("hook")')[0].status == "unavailable"


def test_words_that_a_plan_may_pass_over_are_named_in_the_answer(store):
    answer, _ = ask(store, "How long did they dawdle in Calot?", 'duration("calot")')
    assert answer.value == 240
    assert "no label for \u201cdawdle\u201d" in answer.answer
    assert ask(store, "How long was the cholangiogram in Calot?", 'duration("calot")')[0].status == "unavailable"
    assert ask(store, "There was bleeding in Calot. When?", 'first("calot")')[0].status == "unavailable"


def test_a_question_about_one_thing_gets_one_label(store):
    assert ask(store, "What structure is the hook on at 2:00?", 'targets("hook", at="2:00")')[0].value == "cystic_duct"


def test_a_picture_has_no_other_moment_to_look_at(store):
    question, case = (
        "Is the hook there with the grasper?",
        add_case(store, {"detection": {"hook": [(0, 1)], "grasper": []}}, 1),
    )
    engine = ScriptedEngine({question: ['exists("hook", at=first("grasper"))', 'exists("hook", "grasper")']})
    assert Agent(engine, store).ask(question, case).value is False


def test_alternatives_are_one_argument(store):
    answer, _ = ask(store, "At 5:10: hook, clipper or scissors?", 'instruments("hook, clipper or scissors", at="5:10")')
    assert answer.value == ["clipper"]


def test_outside_governs_what_follows_it():
    assert read("How long was the hook used outside Calot?", lexicon_for(OPERATION)).negated.text == "calot"


def test_a_half_of_the_picture_is_no_amount():
    assert not read("Is the hook in the right half of the frame?", lexicon_for(OPERATION)).of("number")


def test_a_clip_is_the_recording(store):
    assert ask(store, "Is a hook used in this clip?", 'exists("hook")')[0].value is True


def test_an_ambiguous_question_gets_a_question_back(store):
    answer, _ = ask(store, "How long was the dissection?", 'duration("dissection")')
    assert answer.status == "unclear"
    assert answer.answer.endswith("Calot triangle dissection or gallbladder dissection?")


def test_a_follow_up_keeps_the_kind_of_answer_and_the_latest_subject(store):
    script = {
        "Any hook?": 'exists("hook")',
        "What about the bipolar?": 'exists("bipolar")',
        "For how long?": ['duration("hook")', 'duration("bipolar")'],
    }
    agent, case = Agent(ScriptedEngine(script), store), add_case(store)
    assert [agent.ask(question, case, "talk").value for question in script] == [True, False, 0]


def test_only_a_conversation_carries_earlier_turns(store):
    engine, case = ScriptedEngine({"Hook?": 'exists("hook")', "How long?": 'duration("hook")'}), add_case(store)
    agent = Agent(engine, store)
    first = agent.ask("Hook?", case)
    agent.ask("How long?", case)
    agent.ask("How long?", case, first.conversation_id)
    assert [len(request.history) for request in engine.requests] == [0, 0, 1]
    assert engine.requests[-1].history[0].calls[0].arguments == {"what": "exists", "of": ["hook"]}


@pytest.mark.parametrize(
    "bad", [{"question": " \n"}, {"question": "a" * 4001}, {"at": float("nan")}, {"at": -1}, {"conversation_id": "\0"}]
)
def test_bad_requests_are_refused(store, bad):
    with pytest.raises(InputError):
        Agent(ScriptedEngine({}), store).ask(**{"question": "Hook?", "provider": add_case(store), **bad})


@pytest.mark.parametrize(
    ("question", "stands_alone"),
    [
        ("How long was the hook used?", True),
        ("Was there a clipper in Calot?", True),
        ("How long in Calot?", False),
        ("Was the hook used in it?", False),
        ("Is the hook there?", False),
        ("Was the hook used longer?", False),
        ("What about the hook?", False),
        ("Which instruments are in view?", False),
    ],
)
def test_a_question_that_stands_alone_is_told_from_a_follow_up(question, stands_alone):
    assert read(question, lexicon_for(OPERATION)).stands_alone == stands_alone
