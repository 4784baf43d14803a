from random import Random

import pytest

from bench.jsonl import read_lines
from bench.vlm import reading
from bench.vlm.arena.tasks import TASKS
from bench.vlm.data.build import build_conversations
from bench.vlm.data.conversations import conversations, fill, templates
from bench.vlm.data.facts import facts
from bench.vlm.data.records import Record
from bench.vlm.data.scene import clean
from perception.datasets import DataFolder, LabelledBox, Sample
from perception.errors import InputError

SIZE = (200, 100)
SAMPLE = Sample(
    "set",
    "video",
    "set/video",
    labels={
        "detection": {"clipper": True, "grasper": True, "hook": False},
        "triplet": {"clipper,clip,cystic_duct": True, "hook,null_verb,null_target": False},
        "phase": {"calot_triangle_dissection": True, "other": False},
        "step": {"null_step": True, "calibration": False},
        "cvs": {"two_structures": True, "cystic_plate_exposed": False},
    },
    boxes=(
        LabelledBox("clipper", (0.7, 0.4, 0.9, 0.6)),
        LabelledBox("grasper", (0, 0, 0.2, 0.2)),
        LabelledBox("grasper", (0, 0.8, 0.2, 1)),
    ),
)


def said(topic, sample=SAMPLE):
    return [fill(templates()[topic]["answers"][0], f) for f in facts(clean(sample, SIZE)) if f.topic == topic]


def test_shorthand_and_catch_all_labels_become_explicit_terms():
    assert said("phase") == ["The current phase is cystohepatic triangle dissection."]
    assert said("step") == ["The current step is none of the defined steps."]


def test_correlated_tasks_are_joined():
    expected = "The instrument at the right is the clip applier, and it is clipping the cystic duct."
    assert said("instrument_and_action") == [expected]
    assert said("phase_and_step") and said("phase_and_instruments")
    assert said("critical_view") == ["No: it is not shown that the cystic plate is exposed."]


def test_nothing_is_asked_that_has_two_answers_or_no_label():
    assert said("instrument_box") == ["The clip applier is at [140, 40, 180, 60]."]
    assert facts(clean(Sample("set", "video", "set/video", labels={"event": {"bleeding": True}}), SIZE)) == []


def test_every_wording_keeps_the_answer_readable_by_the_benchmark():
    scene = clean(SAMPLE, SIZE)
    for fact in [fact for fact in facts(scene) if fact.choices]:
        for template in templates()[fact.topic]["answers"]:
            assert reading.first_term(fill(template, fact), fact.choices) == fact.answer
    made = [turns for seed in range(100) for turns in conversations(scene, Random(seed))]
    turns = [turn for turns in made for turn in turns]
    assert {len(turns) for turns in made} == {1, 4}
    assert len({turn.question for turn in turns}) > 100
    assert any(turn.explained and "grooved jaws" in turn.answer for turn in turns)
    assert all(f"\n{turn.answer}\n" in turn.question for turn in turns if "\nA. " in turn.question)


def test_the_benchmarks_wordings_are_not_trained_on():
    trained = {question for topic, table in templates().items() if topic != "given" for question in table["questions"]}
    assert trained.isdisjoint(wording for task in TASKS.values() for wording in task.wordings.values())


def test_only_training_operations_are_used_and_the_seed_decides_the_rest(data, tmp_path):
    folder = DataFolder(data)
    for name in ("a", "b"):
        summary = build_conversations(
            folder, tmp_path / name, datasets=["cholect50", "cholecseg8k", "endoscapes"], frames=8
        )
    records = [record for _, record in read_lines(tmp_path / "a/train.jsonl", Record)]
    assert len(records) == summary.conversations
    assert {folder.split_of(record.operation) for record in records} == {"train"}
    assert all((tmp_path / "a" / record.images[0]).is_file() for record in records)
    assert {record.explanations for record in records} == {None, "model-written"}
    assert {"tissues", "triplets", "criterion", "instrument_box"} <= summary.turns.keys()
    assert (tmp_path / "a/train.jsonl").read_bytes() == (tmp_path / "b/train.jsonl").read_bytes()


def test_a_folder_with_files_is_left_alone(painted, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        build_conversations(DataFolder(painted), tmp_path)
