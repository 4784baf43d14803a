"""The skills against a count of seconds, over random timelines with gaps."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cases import add_case, open_store, run

LENGTH = 24
seconds = st.sets(st.integers(0, LENGTH - 1))
gaps = st.sets(st.integers(0, LENGTH - 1), max_size=16)
windows = st.lists(st.integers(0, LENGTH), min_size=2, max_size=2, unique=True).map(sorted)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return open_store(tmp_path_factory.mktemp("store"))


def spans(chosen):
    return [(second, second + 1) for second in chosen]


@settings(max_examples=150)
@given(hook=seconds, grasper=seconds, preparation=seconds, unseen=gaps, window=windows)
def test_measures_match_brute_force(store, hook, grasper, preparation, unseen, window):
    seen = set(range(LENGTH)) - unseen
    hook, grasper, preparation = hook & seen, grasper & seen, preparation & seen
    lanes = {
        "detection": {"hook": spans(hook), "grasper": spans(grasper)},
        "phase": {"preparation": spans(preparation)},
    }
    case = add_case(store, lanes, LENGTH, seen=spans(seen))

    scope = set(range(*window)) & (preparation | unseen)
    both = hook & grasper & scope
    enough = not scope or len(scope & seen) > len(scope) / 2
    starts = [second for second in sorted(both) if second - 1 not in both]
    ends = [second + 1 for second in sorted(both) if second + 1 not in both]
    expected = {
        "first_end": ends[0] if both else False if enough else None,
        "last_start": starts[-1] if both else False if enough else None,
        "mean_stretch": round(len(both) / (len(starts) or 1), 2) if enough else None,
        "exists": True if both else False if enough else None,
        "first": min(both) if both else False if enough else None,
        "last": max(both) + 1 if both else False if enough else None,
        "duration": len(both) if enough else None,
        "episodes": len(starts) if enough else None,
        "share": round(100 * len(both) / (len(scope) or 1), 2) if enough else None,
    }
    for what, value in expected.items():
        result = run(case, f'{what}("hook", "grasper", during="preparation", at="{window[0]} s to {window[1]} s")')
        assert (result.value, isinstance(result.value, bool)) == (value, isinstance(value, bool)), what
        assert (result.status == "answered") == (value is not None)
        if value is not None:
            assert any("covers" in caveat for caveat in result.caveats) == bool(scope & unseen)
        cited = {t for c in result.citations if c.label == "hook" for t in range(int(c.start), int(c.end))}
        assert cited <= both and bool(cited) == bool(both and value is not None)


@given(hook=seconds, grasper=seconds, unseen=gaps, now=st.integers(0, LENGTH - 1))
def test_a_moment_is_present_absent_or_unavailable(store, hook, grasper, unseen, now):
    lanes = {"hook": hook - unseen, "grasper": grasper - unseen}
    detection = {label: spans(present) for label, present in lanes.items()}
    case = add_case(store, {"detection": detection}, LENGTH, seen=spans(set(range(LENGTH)) - unseen))
    for result in (run(case, f'instruments(at="{now}")'), run(case, 'instruments(at="now")', at=now)):
        if now in unseen:
            assert result.status == "unavailable"
        else:
            assert set(result.value) == {label for label, present in lanes.items() if now in present}
