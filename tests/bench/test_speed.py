import json

from typer.testing import CliRunner

from bench.speed import vision
from bench.speed.answers import measure_answers
from memory_store.traces import Trace
from surgeye.cli import app


def test_the_command_reports_every_task_beside_the_baselines(monkeypatch):
    monkeypatch.setattr(vision, "_REPEATS", 1)
    monkeypatch.setattr(vision, "_SIZES", [(640, 480)])
    result = CliRunner().invoke(app, ["speed", "--frames", "2", "--no-answers", "--json"], catch_exceptions=False)
    measures = {each["name"]: each["value"] for each in json.loads(result.stdout)["measures"]}
    assert measures.keys() >= {"all_tasks", "phase", "one_frame", "end_to_end_480p", "separate_passes", "bare_backbone"}
    assert min(measures.values()) > 0


def test_an_answers_time_is_split_by_its_trace():
    steps = [{"type": "model", "seconds": 1.5, "prefill_seconds": 1.0}, {"type": "query", "seconds": 0.125}] * 2
    names = {"id": "t", "case_id": "c", "conversation_id": "v", "question": "", "status": "answered"}
    measures = measure_answers(lambda question: Trace(**names, answer={}, seconds=3.5, steps=steps))
    assert [each.value for each in measures] == [3.5, 2.0, 1.0, 0.25, 3.5]
