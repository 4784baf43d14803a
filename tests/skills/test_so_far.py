"""Questions about an operation that is still going on."""

from memory_store.sample import SAMPLE_ID, add_sample_case
from skills.provider import StoredEvidence
from tests.cases import add_case, run


def test_only_a_phase_that_is_still_running_has_lasted_so_far(operation):
    running = run(operation, "duration(calot)", at=200).text
    assert running.startswith("Calot triangle dissection has lasted 2 min 20 s so far")
    assert "so far" not in run(operation, "duration(preparation)", at=200).text
    assert "so far" not in run(operation, "duration(gallbladder_dissection)").text


def test_the_time_remaining_is_a_forecast_with_bounds_that_shrinks_as_the_phases_pass(store):
    add_sample_case(store)
    sample = StoredEvidence(store, SAMPLE_ID)
    early, late = (run(sample, "time_remaining()", at) for at in (600, 2900))
    assert late.bounds[0] <= late.value < early.value < early.bounds[1]
    assert "forecast" in early.text
    assert "is over" in run(sample, "time_remaining()").text
    other = add_case(store, {"phase": {"docking": [(0, 600)]}})
    assert "has not learnt" in run(other, "time_remaining()", at=300).text
