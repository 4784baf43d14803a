import pytest

from tests.cases import add_case, run


@pytest.mark.parametrize(
    ("plan", "value"),
    [
        ('always("grasper")', False),
        ('always("grasper", during="clipping phase")', True),
        ('always("bipolar")', False),
        ('always("hook", at="2:00")', True),
        ('every("instruments")', False),
        ('every("phases")', True),
        ('every("hook", "scissors")', True),
        ('every("hook", "scissors", during="calot")', False),
        ('only("grasper", during="preparation")', True),
        ('only("hook", during="calot")', False),
        ('only("hook", "grasper", during="calot")', True),
        ('only("hook", at="0:05")', False),
        ('never("hook", "bipolar")', False),
        ('never("hook", "bipolar", during="preparation")', True),
        ('never("hook", "dissect", "cystic duct", after="5:00")', True),
        ('never("phases")', False),
        ('never("instruments")', True),
        ('any_other("hook")', True),
        ('same("clipping", next("calot"))', True),
        ('same("preparation", longest("phase"))', False),
        ('recurs("clipper")', True),
        ('recurs("scissors")', False),
        ('recurs("bipolar")', False),
        ('equal(episodes("clipper"), "twice")', True),
        ('equal(first("grasper"), first("instrument"))', True),
        ('equal(first("hook"), first("instrument"))', False),
    ],
)
def test_what_one_sighting_does_not_settle(store, plan, value):
    result = run(add_case(store), plan)
    assert (result.status, result.value) == ("answered", value)
    assert result.text.startswith("Yes" if value else "No")


def test_lists_with_an_exception(store):
    case = add_case(store)
    assert run(case, 'others("hook", "grasper")').value == ["clipper", "scissors"]
    assert run(case, 'phases(without="hook")').value == ["preparation", "clipping_cutting"]


def test_an_unseen_span_is_neither_a_break_nor_proof(store):
    lanes = {"detection": {"hook": [(0, 200), (220, 600)], "clipper": []}}
    gap = add_case(store, lanes, seen=[(0, 200), (220, 600)])
    assert (run(gap, 'always("hook")').value, run(gap, 'recurs("hook")').value) == (True, False)
    assert "covers 97%" in run(gap, 'always("hook")').statement

    glimpse = add_case(store, {"detection": {"hook": [(0, 60)], "clipper": []}}, seen=[(0, 60)])
    for plan in ('always("hook")', 'only("hook")', 'every("hook", "clipper")', 'recurs("hook")'):
        assert run(glimpse, plan).status == "unavailable"


def test_the_past_minutes_count_from_now_even_within_a_phase(store):
    case = add_case(store)
    assert run(case, 'exists("hook", during="calot", at="last 2 minutes")').value is True
    assert run(case, 'exists("hook", during="calot", at="previous 2 minutes")').value is not True
