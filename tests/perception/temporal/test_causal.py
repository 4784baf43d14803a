"""The causal stage, and the forecast of the time remaining."""

import numpy as np
import pytest

from perception.datasets import read_case
from perception.manifest import load_manifest
from perception.spans import Spans
from perception.stage import TaskOutput, TimedOutput
from perception.temporal import interpret
from perception.temporal.causal import causal_stage, interpret_causally
from perception.temporal.forecast import remaining

STARTER = load_manifest()
[PHASES] = STARTER.pathways_of("phase").values()


def looks_like(phase, start, length=1.0):
    scores = [0.94 if index == phase else 0.01 for index in range(len(PHASES.labels))]
    return TimedOutput(start, start + length, TaskOutput(scores + [0.5] * len(PHASES.auxiliary)))


def present(evidence, label):
    return Spans((each.start, each.end) for each in evidence.findings if each.label == label and not each.unsure)


@pytest.mark.parametrize("step", [0.5, 4])
def test_a_change_of_phase_is_stated_soon_at_any_rate(step):
    any_order = STARTER.model_copy(update={"pathways": {"phase": PHASES.model_copy(update={"phase_model": None})}})
    samples = [looks_like(int(time >= 48), time, step) for time in np.arange(0, 96, step).tolist()]
    evidence = interpret_causally(any_order, "phase", samples)
    assert 48 <= present(evidence, PHASES.names[0]).end <= present(evidence, PHASES.names[1]).start < 80


def test_a_phase_runs_through_skipped_samples_but_not_through_a_break_in_the_feed():
    stage = causal_stage(STARTER, "phase")
    stage.add(looks_like(0, 0))
    assert stage.add(looks_like(0, 5)).coverage[0].start == 1
    assert stage.add(looks_like(0, 10), unbroken=False).coverage[0].start == 10
    assert stage.add(looks_like(0, 60)).coverage[0].start == 60
    assert not stage.add(looks_like(0, 3)).coverage
    assert [(span.start, span.end) for span in stage.add(looks_like(0, 30)).coverage] == [(30, 31)]


def test_presence_is_read_as_at_the_end_of_a_recording_even_for_a_sample_that_comes_late():
    count, rng = len(STARTER.labels["detection"]), np.random.default_rng(0)
    levels = np.repeat(rng.choice([0.0, 0.6, 0.99], (5, count)), 5, axis=0)
    samples = [TimedOutput(time, time + 1, TaskOutput(row.tolist())) for time, row in enumerate(levels)]

    def bands(evidence, time):
        return {(each.label, each.unsure) for each in evidence.findings if each.start <= time < each.end}

    stage = causal_stage(STARTER, "detection")
    for time in [*range(15), 23, 24, *range(15, 23)]:
        found = bands(stage.add(samples[time]), time)
        assert time > 22 or found == bands(interpret(STARTER, "detection", samples[: time + 1]), time)


def test_nothing_is_sure_until_the_view_has_been_back_for_some_seconds():
    seen = TaskOutput([0.99] * len(STARTER.labels["detection"]))
    samples = [TimedOutput(time, time + 1, seen if time >= 10 else None) for time in range(20)]
    findings = interpret_causally(STARTER, "detection", samples).findings
    assert min(each.start for each in findings) == 10
    assert min(each.start for each in findings if not each.unsure) == 15


def test_the_bounds_of_the_time_remaining_hold_on_operations_that_the_pack_did_not_learn_from(data):
    held = []
    for video in ("video05", "video37", "video55", "video70"):
        case = read_case("cholec80", data / "cholec80", video)
        phases = [present(case.evidence, name) for name in PHASES.names]
        for now in np.linspace(0.1, 0.9, 5) * case.duration:
            found = remaining(PHASES.phase_model, phases, now)
            held.append(found.low <= case.duration - now <= found.high)
    assert np.mean(held) >= 0.8
