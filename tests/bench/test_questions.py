from collections import Counter, defaultdict
from importlib.resources import files
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.jsonl import read_lines
from bench.questions.balance import Pool
from bench.questions.build import build
from bench.questions.fact import Fact, kinds
from bench.questions.moments import facts_of_moment
from bench.questions.question import DIMENSIONS, Question, Scene
from perception.datasets import DataFolder, LabelledBox, Sample
from perception.errors import InputError
from tests.bench.made_up import EPISODES, made_up_data

SCENE = Scene(dataset="d", video="v", frame=0)


def built(data, out, **options):
    build(data, out, **options)
    return [question for _, question in read_lines(out, Question)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return made_up_data(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def questions(folder):
    return built(folder, folder.parent / "questions.jsonl", size=150)


def seconds_of(label, window):
    start, end = window or (0, 600)
    return sum(max(0, min(b, end) - max(a, start)) for _, name, a, b in EPISODES if name == label)


def named_in(question):
    return next(label for _, label, _, _ in EPISODES if label.replace("_", " ") in question.question.lower())


def test_a_seed_decides_the_file(folder, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        build(folder, tmp_path / name, seed=seed, size=20)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


def test_only_the_split_is_used(folder, questions, tmp_path):
    assert {(q.video, q.media) for q in questions} == {("monday", "videos/monday-whole.mp4"), ("tuesday", None)}
    assert {q.video for q in built(folder, tmp_path / "train", split="train", size=8)} == {"sunday"}
    with pytest.raises(InputError, match="no labels in the val split"):
        build(folder, tmp_path / "val", split="val")


def test_answers_follow_from_the_labels(questions):
    checked = set()
    for q in questions:
        if q.kind in ("has_detection", "has_event", "has_phase"):
            assert q.answer is bool(seconds_of(named_in(q), (q.at, q.at + 1)))
        elif q.kind in ("which_detection", "which_phase"):
            assert [option for option in q.options if seconds_of(option, (q.at, q.at + 1))] == [q.answer]
        elif q.kind in ("phase_duration", "event_duration"):
            assert q.answer == seconds_of(named_in(q), q.window)
            assert q.tolerance == pytest.approx(max(5, q.answer / 10))
        elif q.kind == "phase_share":
            start, end = q.window or (0, 600)
            assert q.answer == pytest.approx(100 * seconds_of(named_in(q), q.window) / (end - start), abs=0.01)
        elif q.kind == "longest_phase":
            assert q.answer == max(q.options, key=lambda option: seconds_of(option, q.window))
        else:
            continue
        checked.add(q.kind)
    assert len(checked) == 9


def test_the_text_gives_nothing_away(questions):
    answers = defaultdict(Counter)
    for q in questions:
        if q.answer is not None and q.type in ("boolean", "label"):
            answers[q.question, tuple(q.options or (True, False))][q.answer] += 1
    assert len(answers) > 50
    for (_, options), counts in answers.items():
        assert len({counts[option] for option in options}) == 1


def test_sets_keep_their_promises(questions):
    assert {q.dimension for q in questions if q.set == "main"} == set(DIMENSIONS)
    assert all((q.dimension == "BER") == isinstance(q.answer, bool) for q in questions if q.set == "main")
    assert {q.answer for q in questions if q.set == "unavailable"} == {None}
    assert any(q.set == "compose" for q in questions)
    assert all(q.proof for q in questions if q.set == "main")


def test_wordings_are_several_and_not_the_agents_examples(questions):
    examples = files("agent.engines").joinpath("examples.txt").read_text(encoding="utf-8").lower()
    assert all(len(set(kind.wordings)) >= 3 for kind in kinds().values())
    assert not [q.question for q in questions if q.question.lower() in examples]


def test_boxes_give_counts_and_only_clear_places():
    boxes = {"hook": [(0.7, 0, 1, 0.2)], "clipper": [(0.2, 0.4, 0.46, 0.6)], "grasper": [(0, 0, 0.1, 0.1)] * 2}
    drawn = tuple(LabelledBox(label, box) for label in boxes for box in boxes[label])
    sample = Sample("d", "v", "d/v", labels={"detection": dict.fromkeys(boxes, True)}, boxes=drawn)
    found = [(f.about, f.answer) for f in facts_of_moment(SCENE, sample) if f.kind.startswith("instrument_")]
    assert found == [({}, 4), ({"label": "hook"}, "top_right")]


@settings(max_examples=40)
@given(st.lists(st.sets(st.sampled_from("abcdef"), min_size=1), max_size=25))
def test_exactly_one_option_is_ever_true(frames):
    pool = Pool(100, Random(0))
    for index, present in enumerate(frames):
        for label in present:
            pool.add(Fact("which_detection", SCENE, label, {"frame": index}, false=set("abcdef") - present))
    for group in pool.groups():
        options = {fact.answer for fact in group}
        assert len(options) == len(group) > 1
        assert all(options & frames[fact.proof["frame"]] == {fact.answer} for fact in group)


def test_the_real_test_split_fills_every_dimension(data, tmp_path):
    questions, folder = built(data, tmp_path / "questions.jsonl"), DataFolder(data)
    main = [q for q in questions if q.set == "main"]
    for dimension in DIMENSIONS:
        asked = [q for q in main if q.dimension == dimension]
        assert len(asked) >= 1000
        assert sum(q.footage for q in asked) >= 100
    for dimension in ("MSR", "BER"):
        tasks = {q.task for q in main if q.dimension == dimension and q.footage}
        assert tasks == {"segmentation", "detection", "triplet", "event", "phase"}
    assert {folder.split_of(folder[q.dataset].operation(q.video)) for q in questions} == {"test"}
    assert {q.dataset for q in questions} == {name for name in folder.names if folder.videos(name, "test")}
    assert all((data / q.media).is_file() for q in questions if q.footage)
