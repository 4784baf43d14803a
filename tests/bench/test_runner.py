import json
import threading

import pytest

from bench.questions.question import Question
from bench.rules import grade
from bench.runner import run
from bench.runs import RunFolder
from bench.systems.base import Response
from perception.errors import BackendError, InputError
from tests.bench.made_up import question, write_questions


class Scripted:
    def __init__(self, reply=lambda posed: Response(value=True), reads_labels=False, model="yes"):
        self.reply, self.reads_labels, self.model, self.asked = reply, reads_labels, model, []

    def describe(self):
        return {"model": self.model}

    def ask(self, posed):
        self.asked.append(posed.id)
        return self.reply(posed)


@pytest.fixture
def file(tmp_path):
    rows = [question(n, answer=n % 2 == 0, frame=n % 3) for n in range(20)]
    rows += [question(f"count{n}", answer=n, dimension="SQR") for n in range(6)]
    rows += [question("labels", footage=False, media=None), question("unknown", answer=None, set="unavailable")]
    return write_questions(tmp_path / "questions.jsonl", rows)


@pytest.fixture
def go(file, tmp_path):
    return lambda system, name="run", **options: run(file, system, tmp_path / name, name=name, **options)


@pytest.mark.parametrize(
    ("fields", "value", "right"),
    [
        ({"answer": True}, True, True),
        ({"answer": True}, 1, False),
        ({"answer": 0}, False, False),
        ({"answer": 2}, 2.0, True),
        ({"answer": 100, "type": "seconds", "tolerance": 10}, 110, True),
        ({"answer": 100, "type": "seconds", "tolerance": 10}, 110.5, False),
        ({"answer": 100, "type": "seconds"}, "100", False),
        ({"answer": "specimen_bag"}, "Specimen bag", True),
        ({"answer": "hook"}, ["hook", "grasper"], False),
        ({"answer": "hook", "options": ["hook", "clipper"]}, ["hook", "grasper"], True),
        ({"answer": "hook", "options": ["hook", "clipper"]}, ["hook", "clipper"], False),
        ({"answer": "hook", "options": ["hook", "clipper"]}, [], False),
        ({"answer": None, "set": "unavailable"}, False, False),
    ],
)
def test_grading(fields, value, right):
    assert grade(Question(**question(1, **fields)), Response(value=value)) is right


def test_declining_is_right_only_when_the_evidence_is_unavailable():
    unknowable = Question(**question(1, answer=None, set="unavailable"))
    assert grade(unknowable, Response(status="unavailable"))
    assert not grade(unknowable, Response(status="unclear"))
    assert not grade(Question(**question(1, answer=False)), Response(status="unavailable"))


def test_scores_keep_the_sets_apart(go, tmp_path):
    scores = go(Scripted())
    ber = scores.dimensions["BER"]
    assert (ber.n, ber.accuracy, ber.wrong_but_answered, ber.low, ber.high) == (20, 50, 50, 29.93, 70.07)
    assert (scores.dimensions["SQR"].accuracy, scores.average, scores.sets["unavailable"].n) == (0, 25, 1)
    assert json.loads((tmp_path / "run" / "run.json").read_text())["setup"] == {"model": "yes"}


def test_a_system_is_not_shown_the_answer(go):
    seen = set()
    go(Scripted(lambda posed: seen.update(posed.model_dump()) or Response()))
    assert "question" in seen
    assert not seen & {"answer", "proof", "tolerance", "kind"}


def test_only_the_oracle_is_asked_without_footage_and_a_limit_draws_the_same_for_all(go):
    everything, oracle, other, fewer = Scripted(reads_labels=True), Scripted(reads_labels=True), Scripted(), Scripted()
    go(everything, "all")
    go(oracle, "oracle", limit=4)
    scores = go(other, "other", limit=4)
    go(fewer, "fewer", limit=2)
    assert "labels" in everything.asked
    assert set(fewer.asked) < set(oracle.asked) == set(other.asked)
    assert {name: score.n for name, score in scores.dimensions.items()} == {"BER": 4, "SQR": 4}
    assert not scores.sets


def test_a_score_on_training_operations_is_marked(go, file):
    write_questions(file, [question(n, operation=f"cholec80/video{n:02}") for n in (1, 2)])
    system = Scripted()
    system.training_operations = ["Cholec80/VID02", "cholec80/video03"]
    assert go(system).contaminated == ["cholec80/video02"]


def test_questions_come_sample_by_sample(go):
    frames = []
    go(Scripted(lambda posed: frames.append(posed.sample) or Response()))
    assert frames == sorted(frames)


def test_questions_are_asked_at_once(go):
    barrier = threading.Barrier(4, timeout=20)
    assert go(Scripted(lambda posed: Response(value=barrier.wait())), limit=4, concurrency=4).failed == 0


def test_failures_count_as_wrong_and_are_asked_again(go):
    def flaky(posed):
        if posed.id in ("0", "2"):
            raise BackendError("The server is down.") if posed.id == "0" else KeyError("choices")
        return Response(value=True)

    scores = go(Scripted(flaky))
    assert scores.failures == {"0": "The server is down.", "2": "KeyError: 'choices'"}
    assert (scores.dimensions["BER"].accuracy, scores.dimensions["BER"].failed) == (40, 10)
    scores = go(again := Scripted())
    assert sorted(again.asked) == ["0", "2"]
    assert (scores.dimensions["BER"].accuracy, scores.dimensions["BER"].n, scores.failed) == (50, 20, 0)


def test_a_killed_run_carries_on(go, tmp_path):
    def dying(posed):
        if len(first.asked) == 6:
            raise KeyboardInterrupt
        return Response(value=True)

    with pytest.raises(KeyboardInterrupt):
        go(first := Scripted(dying))
    results = tmp_path / "run" / "results.jsonl"
    results.write_bytes(results.read_bytes()[:-30])
    scores = go(second := Scripted())
    assert set(first.asked) & set(second.asked) == set(first.asked[4:])
    assert scores.dimensions == go(Scripted(), "whole").dimensions
    assert len(list(RunFolder(tmp_path / "run").results())) == 27


def test_a_run_does_not_mix_models_or_files_or_writers(go, file):
    assert "Another run" in go(Scripted(lambda posed: go(Scripted())), limit=1).failures.popitem()[1]
    with pytest.raises(InputError, match="another model"):
        go(Scripted(model="other"))
    write_questions(file, [question(0)])
    with pytest.raises(InputError, match="another question file"):
        go(Scripted())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{not json", "Invalid JSON"),
        (json.dumps(question(0)), "used twice"),
        (json.dumps(question("x", dimension="ABC")), "dimension must be"),
        (json.dumps(question("x", answer=None)), "answer must be null"),
        (json.dumps(question("x", answer="many", type="count")), "is not a count"),
        (json.dumps(question("x", answer="hook", options=["clipper"])), "not among the options"),
        (json.dumps(question("x", media="../other.mp4")), "inside the data folder"),
        (json.dumps(question("x", suite="other")), "one suite"),
        (json.dumps({"id": "x"}), "Field required"),
    ],
)
def test_a_malformed_file_is_refused_before_anything_runs(go, file, tmp_path, line, message):
    file.write_text(f"{file.read_text()}\n{line}\n")
    with pytest.raises(InputError, match=f"line 30: .*{message}"):
        go(system := Scripted(), limit=1)
    assert not system.asked
    assert not (tmp_path / "run").exists()


def test_missing_footage_and_unknown_sets_are_refused(go, tmp_path):
    with pytest.raises(InputError, match=r"line 1: .* has no file videos/monday"):
        go(Scripted(), data=tmp_path)
    with pytest.raises(InputError, match="no set 'extra'"):
        go(Scripted(), sets=["extra"])
