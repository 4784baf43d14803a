"""Doubt, asking back and conversations, with a scripted model."""

import pytest

from agent.inquiry import Inquiry
from memory_store.traces import Trace
from skills.errors import QueryError
from tests.cases import add_case
from tests.engines import ScriptedEngine


@pytest.fixture
def case(store):
    return add_case(store)


def ask(case, queries, after=None, question="Well?"):
    return Inquiry(case, after and after.conversation_id).ask(ScriptedEngine({question: queries}), question)


def test_queries_that_give_one_answer_count_together(case):
    rivals = {"duration(hook)": 0.35, "duration(hook, during=video)": 0.3, "episodes(hook)": 0.1}
    answer = ask(case, rivals)
    assert (answer.status, answer.value, answer.query, answer.bounds) == ("answered", 400, "duration(hook)", (400, 400))


def test_readings_that_disagree_are_offered_and_one_is_chosen_by_its_number(case):
    asked = ask(case, {"start(clipper)": 0.4, "end(clipper)": 0.35})
    assert (asked.status, asked.value, asked.query) == ("unclear", None, None)
    assert [choice.query for choice in asked.choices] == ["start(clipper)", "end(clipper)"]
    assert f"2. {asked.choices[1].reading}" in asked.answer

    assert ask(case, "advice()", after=asked, question="2").value == 340


def test_a_yes_is_not_taken_for_a_count_of_one(case):
    assert ask(case, {"seen(scissors)": 0.5, "episodes(scissors)": 0.5}).status == "unclear"


def test_a_query_that_the_model_hardly_believes_is_only_offered(case):
    asked = ask(case, {"duration(hook)": 0.001})
    assert (asked.status, [choice.query for choice in asked.choices]) == ("unclear", ["duration(hook)"])


def test_a_name_that_fits_two_labels_is_asked_about(case):
    choices = ask(case, "duration(dissection)").choices
    assert {c.query for c in choices} == {"duration(calot_triangle_dissection)", "duration(gallbladder_dissection)"}


def test_a_follow_up_on_something_unavailable_stays_unavailable(case):
    first = ask(case, "seen(bleeding)")
    second = ask(case, "not that", after=first)
    assert (first.status, second.status, second.query) == ("unavailable", "unavailable", "not seen(bleeding)")


def test_a_query_is_a_turn_of_its_conversation(case):
    first = Inquiry(case).query("start(scissors)")
    assert ask(case, "phase_at(that)", after=first).value == "clipping_cutting"
    with pytest.raises(QueryError):
        Inquiry(case, first.conversation_id).query("start(scissors) + end(hook)")
    assert len(case.store.traces.list(case.case_id)) == 2


def test_a_conversation_of_the_first_release_carries_on(case):
    answer = {"answer": "The hook was in view.", "status": "answered", "value": True, "unit": None, "citations": []}
    steps = [{"type": "skill", "skill": "measure", "arguments": {"what": "exists", "of": ["hook"]}, "result": {}}]
    ids = {"id": "old", "case_id": case.case_id, "conversation_id": "talk"}
    case.store.traces.add(Trace(**ids, question="Any hook?", status="answered", answer=answer, steps=steps, seconds=1))
    engine = ScriptedEngine({"For how long?": "duration(hook)"})
    assert Inquiry(case, "talk").ask(engine, "For how long?").value == 400
    assert engine.requests[0].history[0].question == "Any hook?"


def test_rivals_are_weighed_by_how_well_they_explain_the_question(case):
    question, rivals = "How long was the hook used?", {"duration(grasper)": 0.3, "duration(hook)": 0.1}
    engine = ScriptedEngine({question: rivals}, {"duration(grasper)": -20, "duration(hook)": -11})
    assert Inquiry(case).ask(engine, question).query == "duration(hook)"
