"""The commands as a user runs them, with a scripted model server."""

import json
import sys

import pytest

from surgeye.cli import main
from tests.servers import free_port
from tests.videos import write_video

LABELS = "task,label,start,end\ndetection,Hook,0,4\ndetection,Clip Applier,6,8\nphase,Preparation,0,10\n"


@pytest.fixture
def surgeye(tmp_path, monkeypatch, capsys, chat, own_settings):
    """Runs a command, and gives its exit code, stdout and stderr."""
    monkeypatch.setenv("SURGEYE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SURGEYE_LLM_URL", chat.url)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["surgeye", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "labels.csv").write_text(LABELS)
    return tmp_path / "labels.csv"


def test_import_ask_trace_and_delete(surgeye, labels):
    case = json.loads(surgeye("import", "--format", "plain", labels, "--json")[1])
    assert (case["status"], case["duration"]) == ("ready", 10)
    assert json.loads(surgeye("import", "--format", "plain", labels, "--json")[1])["id"] == case["id"]

    answer = json.loads(surgeye("ask", case["id"], "Was there a hook?", "--json")[1])
    assert (answer["status"], answer["value"], answer["citations"][0]["end"]) == ("answered", True, 4)
    assert "measure" in surgeye("trace", answer["trace_id"])[1]
    assert surgeye("ask", case["id"], "Was there any bleeding?")[1].startswith("Unavailable.")

    assert surgeye("delete", case["id"])[0] == 0
    assert json.loads(surgeye("cases", "--json")[1]) == []


def test_labels_are_imported_with_footage_that_fits(surgeye, labels, tmp_path):
    code, _, error = surgeye("import", "--format", "plain", labels, "--footage", write_video(tmp_path / "a.mp4", 2, 2))
    assert (code, "ends at 2 s" in error) == (2, True)
    footage = write_video(tmp_path / "b.mp4", 10, 2)
    case = json.loads(surgeye("import", "--format", "plain", labels, "--footage", footage, "--json")[1])
    assert case["width"]
    assert json.loads(surgeye("ask", case["id"], "Was there a hook?", "--json")[1])["value"] is True


def test_a_failure_names_its_cause_and_leaves_no_case(surgeye, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.mp4").write_text("not a video")
    clip, nowhere = write_video(tmp_path / "clip.mp4", 2, 2), f"http://127.0.0.1:{free_port()}/v1"
    for arguments, exit_code, cause in [
        ([tmp_path / "empty.mp4", "Hook?"], 2, "empty"),
        ([tmp_path / "notes.mp4", "Hook?"], 2, "video"),
        (["nothing", "Hook?"], 2, "no file or case"),
        ([clip, " "], 2, "question is empty"),
        ([clip, "Hook?", "--llm-url", nowhere], 1, "cannot be reached"),
    ]:
        code, output, error = surgeye("ask", *arguments, "--json")
        assert (code, output) == (exit_code, "")
        assert cause in error
    assert json.loads(surgeye("cases", "--json")[1]) == []


def test_questions_are_scored_and_misses_listed(surgeye, data, tmp_path):
    case = {"dataset": "cholec80", "video": "video02", "type": "boolean"}
    rows = [case | {"turns": ["Was there a hook?"], "value": value} for value in (True, False)]
    file = tmp_path / "questions.jsonl"
    file.write_text("\n".join(map(json.dumps, rows)))
    report = json.loads(surgeye("bench", "questions", file, "--data", data, "--json")[1])
    assert (report["accuracy"], report["wrong_but_answered"], report["misses"][0]["line"]) == (50, 50, 2)

    file.write_text(json.dumps(rows[0]) + '\n{"dataset": "cholec80"}')
    code, _, error = surgeye("bench", "questions", file, "--data", data)
    assert (code, "line 2" in error) == (2, True)
