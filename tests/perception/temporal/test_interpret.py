import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.datasets import Sample
from perception.errors import InputError
from perception.manifest import BackboneSpec, LabelSpec, Manifest, Pathway
from perception.spans import Spans
from perception.stage import Candidate, TaskOutput, TimedOutput
from perception.temporal import interpret
from perception.training.phase_model import fit_phase_model

PHASES = ["opening", "clipping", "closing"]


def pathway(task, decoder, *names, **settings):
    labels = [LabelSpec(name=name, threshold=0.5, confirm=0.7) for name in names]
    return Pathway(task=task, decoder=decoder, labels=labels, rank=1, width=16, **settings)


def operation(*durations):
    """The labels of an operation in which only the middle phase uses the clipper."""
    phases = np.repeat(PHASES, durations)
    labels = [{"phase": {each: True}, "detection": {"clipper": each == "clipping"}} for each in phases]
    return [Sample("made-up", "v", "v", float(time), labels=each) for time, each in enumerate(labels)]


_phase = pathway("phase", "phases", *PHASES, auxiliary=[("detection", "clipper")])
_model = fit_phase_model(_phase, [operation(300, 60, 200), operation(200, 90, 400)])
_model = _model.model_copy(update={"appearance_weight": 0.1, "instrument_weight": 0.25})
MANIFEST = Manifest(
    name="test",
    licence="",
    procedure=None,
    backbone=BackboneSpec(model="", weights=None, size=(16, 16), branch_at=0),
    pathways={
        "detection": pathway("detection", "boxes", "grasper", "hook", smoothing=1.0, sure=0.97),
        "event": pathway("event", "labels", "clipping", smoothing=1.0),
        "bleeding": pathway("event", "labels", "bleeding"),
        "phase": _phase.model_copy(update={"phase_model": _model}),
    },
)


def timed(rows, step=1.0, start=0.0):
    outputs = [row if row is None or isinstance(row, TaskOutput) else TaskOutput(list(row)) for row in rows]
    return [TimedOutput(start + index * step, start + (index + 1) * step, each) for index, each in enumerate(outputs)]


def found(task, outputs, **options):
    return [(each.label, each.start, each.end) for each in interpret(MANIFEST, task, outputs, **options).findings]


def covered(task, outputs):
    return [(each.start, each.end, each.state) for each in interpret(MANIFEST, task, outputs).coverage]


def test_one_false_frame_is_no_episode_and_one_missed_frame_splits_none():
    scores = [0, 0, 0.99, 0, 0, 0, 0, 1, 1, 1, 0.1, 1, 1, 1, 0, 0]
    assert found("event", timed([score, 0] for score in scores)) == [("clipping", 7, 14)]


def test_an_episode_that_never_convinces_is_dropped():
    assert found("event", timed([[0.6, 0]] * 20)) == []


@pytest.mark.parametrize(("scores", "episodes"), [([0.9], 0), ([0.99], 1), ([0.9] * 4, 1)])
def test_a_brief_episode_needs_a_sure_frame(scores, episodes):
    assert len(found("detection", timed(([score, 0] for score in [0] * 5 + scores + [0] * 5), 4))) == episodes


def test_a_still_is_judged_by_its_own_score_and_added_labels_keep_their_columns():
    assert found("event", timed([[0.1, 0.9]])) == [("bleeding", 0, 1)]


@pytest.mark.parametrize("fps", [0.25, 1, 5])
def test_smoothing_counts_in_seconds(fps):
    rows = [[float(8 <= index / fps < 16), 0] for index in range(round(24 * fps))]
    assert found("event", timed(rows, 1 / fps)) == [("clipping", pytest.approx(8), pytest.approx(16))]


def test_min_score_replaces_thresholds_and_smoothing():
    assert found("event", timed([[0, 0], [0.3, 0], [0, 0]]), min_score=0.2) == [("clipping", 1, 2)]


@given(st.lists(st.one_of(st.none(), st.just("gap"), st.floats(0, 1)), max_size=30), st.sampled_from([0.2, 1, 4]))
def test_findings_lie_in_what_was_seen_whatever_the_order(scores, step):
    rows = [score if score is None else [0 if score == "gap" else score] * 2 for score in scores]
    outputs = [each for each, score in zip(timed(rows, step), scores, strict=True) if score != "gap"]
    evidence = interpret(MANIFEST, "event", outputs)
    seen = Spans((each.start, each.end) for each in evidence.coverage if each.state == "seen")
    assert seen == Spans((each.start, each.end) for each in outputs if each.output)
    assert not Spans((each.start, each.end) for each in evidence.findings) - seen
    assert interpret(MANIFEST, "event", outputs[::-1]) == evidence


def grasper(*lefts, weak=()):
    boxes = [Candidate("grasper", 0.9, (left, 0.4, left + 0.15, 0.55)) for left in lefts]
    return TaskOutput([0.99 if lefts else 0.0, 0.0], [*boxes, *weak])


def test_a_moving_instrument_keeps_its_track_from_its_first_frame():
    rows = [grasper(0.05), grasper(0.2), grasper(0.1, 0.8), grasper(0.25, 0.75), *[grasper()] * 6, *[grasper(0.1)] * 3]
    shapes = interpret(MANIFEST, "detection", timed(rows)).shapes
    assert [each.track for each in shapes] == [1, 1, 1, 2, 1, 2, 3, 3, 3]


def test_weak_boxes_come_only_with_min_score_and_have_no_track():
    outputs = timed([grasper(0.1, weak=[Candidate("hook", 0.1, (0.6, 0.6, 0.8, 0.8))])])
    tracks = [
        [(each.label, each.track) for each in interpret(MANIFEST, "detection", outputs, score).shapes]
        for score in (None, 0.05)
    ]
    assert tracks == [[("grasper", 1)], [("grasper", 1), ("hook", None)]]


OPENING, CLIPPING, CLOSING = [0.8, 0.1, 0.1, 0.0], [0.4, 0.3, 0.3, 1.0], [0.1, 0.1, 0.8, 0.0]
CASE = [OPENING] * 20 + [CLOSING] * 2 + [OPENING] * 28 + [CLIPPING] * 10 + [CLOSING] * 40


def test_order_and_instruments_correct_what_frames_look_like():
    assert found("phase", timed(CASE, 4)) == [("opening", 0, 200), ("clipping", 200, 240), ("closing", 240, 400)]


def test_repeating_frames_gives_the_same_phases():
    assert found("phase", timed(np.repeat(CASE, 4, axis=0).tolist())) == found("phase", timed(CASE, 4))


@pytest.mark.parametrize("seconds", [1, 30])
def test_a_clip_may_start_in_any_phase(seconds):
    assert found("phase", timed([CLOSING] * seconds)) == [("closing", 0, seconds)]


def test_a_phase_runs_through_a_short_unusable_span_only():
    short, long = ([OPENING] * 20 + [None] * count + [OPENING] * 20 for count in (10, 100))
    assert found("phase", timed(short, 4)) == [("opening", 0, 200)]
    assert covered("phase", timed(long, 4)) == [(0, 80, "seen"), (80, 480, "unusable"), (480, 560, "seen")]
    assert covered("phase", timed([None] * 5)) == [(0, 5, "unusable")]
    assert covered("phase", timed([None] * 50 + [OPENING])) == [(0, 50, "unusable"), (50, 51, "seen")]


@pytest.mark.parametrize("away, back, states", [(8, 3, 1), (8, 8, 3), (2, 3, 3)])
def test_a_glimpse_amid_unusable_frames_is_unusable_too(away, back, states):
    outputs = timed([None] * away + [[1.0, 0.0]] * back + [None] * away)
    assert (len(covered("event", outputs)), bool(found("event", outputs))) == (states, states == 3)


def test_no_phase_is_claimed_for_what_was_not_analysed():
    outputs = timed([OPENING] * 10) + timed([OPENING] * 10, start=20)
    assert found("phase", outputs) == [("opening", 0, 10), ("opening", 20, 30)]


def test_an_unknown_task_lists_the_known_ones():
    with pytest.raises(InputError, match="detection, event, phase"):
        interpret(MANIFEST, "smoke", [])


def test_the_light_modules_need_no_torch():
    code = "import sys, perception.frames, perception.local, perception.content; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
