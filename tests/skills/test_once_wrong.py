"""Kinds of question that the wording rules once answered wrongly."""

import pytest

from skills.errors import QueryError
from skills.provider import StoredEvidence
from skills.query import run_query
from skills.view import CaseView
from tests.cases import add_case, run


class StillAnalysing(StoredEvidence):
    def ensure(self, tasks, start, end):
        return "partial"


def test_after_and_before_do_not_compare_first_appearances(store, operation):
    assert run(operation, "seen(hook, after=clipper)").value is True
    lanes = {"segmentation": {"cystic_duct": [(100, 400)]}, "event": {"clipping": [(300, 320)]}}
    assert run(add_case(store, lanes), "seen(cystic_duct, before=clipping)").value is True


def test_a_follow_up_on_a_missing_label_is_unavailable_too(operation):
    first = run(operation, "seen(bleeding)")
    second = run_query(CaseView(operation), "that or seen(hook)", {"that": first.query})
    for outcome in (first, second, run(operation, "start(bleeding)")):
        assert outcome.status == "unavailable"
        assert "“bleeding”" in outcome.text


def test_the_same_query_gives_the_same_answer(operation):
    view = CaseView(operation)
    assert run_query(view, "which(instruments)") == run_query(view, "which(instruments)")


def test_the_time_to_reach_a_phase_is_not_its_length(operation):
    assert run(operation, "duration(video, before=clipping_cutting)").value == 300


def test_the_first_time_is_one_episode(operation):
    assert run(operation, "duration(episode(hook, 1))").value == 220
    assert run(operation, 'measure(what="duration", of=["hook"], at="first time")').value == 220


@pytest.mark.parametrize("query", ["always(grasper, {})", "count(instruments, {})", "longest(instruments, {})"])
def test_no_argument_is_dropped(operation, query):
    with pytest.raises(QueryError, match="needs Moment for `at`"):
        run(operation, query.format('at="second time"'))


def test_a_preset_uses_the_second_time(operation):
    assert run(operation, 'stage(what="phase", of=["hook"], at="second time")').value == "gallbladder_dissection"


def test_excluding_a_window_measures_the_rest(operation):
    assert run(operation, 'duration(hook, during=~last("5 min"))').value == 220
    with pytest.raises(QueryError, match="Which time"):
        run(operation, 'measure(what="duration", of=["hook"], at="excluding the last 5 minutes")')


def test_what_no_label_records_is_unavailable(operation):
    for query in ('unavailable("whether the hook was changed")', 'seen("hook changed")'):
        assert run(operation, query).status == "unavailable"


def test_always_is_unknown_with_little_over_half_covered(store):
    case = add_case(store, {"detection": {"hook": [(0, 330)]}}, seen=[(0, 330)])
    assert run(case, "always(hook)").status == "unavailable"


def test_an_episode_with_an_unusable_gap_is_one_or_two(store):
    lanes = {"detection": {"hook": [(100, 200), (220, 300)]}}
    case = add_case(store, lanes, seen=[(0, 200), (220, 600)], unusable=[(200, 220)])
    assert run(case, "episodes(hook)").bounds == (1, 2)
    assert run(case, "episodes(hook) > 1").status == "unavailable"


def test_other_cases_are_cut_at_the_same_time(store):
    mine, _ = (add_case(store, {"detection": {"hook": [(start, 600)]}}) for start in (0, 60))
    outcome = run(mine, "versus_other_cases(duration(hook))", at=120)
    assert outcome.value == 120
    assert "cut at the same time, the median is 1 min" in outcome.text


def test_a_summary_says_where_it_is_cut(operation):
    assert run(operation, "summary()", at=200).text.startswith("The recording runs for 3 min 20 s up to 03:20.")


@pytest.mark.parametrize("reached", [200, 580])
def test_the_point_that_analysis_has_reached_is_no_end(store, reached):
    case = add_case(store, {"phase": {"preparation": [(0, reached)]}}, seen=[(0, reached)], kind="pack")
    outcome = run(StillAnalysing(store, case.case_id), "end(preparation)")
    assert outcome.status == "unavailable"
    assert "not yet known" in outcome.text


def test_now_is_no_end(operation):
    assert "not yet known" in run(operation, "end(calot)", at=200).text
    assert "has not yet ended" in run(operation, "end(video)", at=200).text


def test_advice_is_declined_and_cutting_is_found(store):
    lanes = {"triplet": {"clipper,clip,cystic_duct": [(10, 20)], "scissors,cut,cystic_duct": [(30, 40)]}}
    case = add_case(store, lanes)
    assert "cannot give clinical advice" in run(case, "advice()").text
    assert run(case, "start(action(clip, duct)) < start(action(cut, duct))").value is True


@pytest.mark.parametrize(("episodes", "cited", "notice"), [(34, 34, False), (134, 100, True)])
def test_episodes_are_all_cited_or_counted(store, episodes, cited, notice):
    case = add_case(store, {"detection": {"hook": [(2 * n, 2 * n + 1) for n in range(episodes)]}})
    outcome = run(case, "episodes(hook)")
    assert (outcome.value, len(outcome.citations)) == (episodes, cited)
    assert ("34 further citations are left out" in outcome.text) == notice
