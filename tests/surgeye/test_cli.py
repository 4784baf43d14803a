"""The commands as a user runs them, with a scripted model server."""

import json
import os
import pty
import re
import shlex
import subprocess
import sys

import pytest

from surgeye.cli import main
from tests.labelled import add_unsure
from tests.processes import ROOT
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
    assert "seen(hook)" in surgeye("trace", answer["trace_id"])[1]
    assert surgeye("ask", case["id"], "Was there any bleeding?")[1].startswith("Unavailable.")

    assert surgeye("delete", case["id"])[0] == 0
    assert json.loads(surgeye("cases", "--json")[1]) == []


def test_labels_are_imported_into_an_existing_case(surgeye, service, labels):
    case = add_unsure(service.store)
    assert json.loads(surgeye("import", labels, "--case", case.id, "--json")[1])["id"] == case.id
    assert list(service.timeline(case.id).lane("detection", "hook").present) == [(0, 4), (10, 30)]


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


def test_a_query_needs_no_model_and_every_answer_shows_its_own(surgeye, labels, chat):
    case = json.loads(surgeye("import", "--format", "plain", labels, "--json")[1])["id"]
    *_, cited, query, ids = surgeye("query", case, "duration(hook)")[1].splitlines()
    assert ("00:00 to 00:04" in cited, query) == (True, "query: duration(hook)")
    conversation = re.search(r"conversation (\w+)", ids)[1]
    answer = json.loads(surgeye("query", case, "2 * that", "--conversation", conversation, "--at", 3, "--json")[1])
    assert (answer["value"], answer["conversation_id"]) == (pytest.approx(6, abs=0.01), conversation)
    assert not chat.requests
    assert "\nquery: seen(hook)\n" in surgeye("ask", case, "Was there a hook?")[1]


def test_a_place_to_look_is_printed_as_unsure(surgeye, service):
    printed = surgeye("query", add_unsure(service.store).id, "seen(scissors)")[1]
    assert printed.startswith("Unavailable.") and "  01:10 to 01:20  unsure: scissors" in printed


def test_a_query_can_bring_a_file_and_a_type_error_leaves_no_case(surgeye, operation, perceiver, monkeypatch):
    monkeypatch.setattr("surgeye.service.make_perceiver", lambda settings: perceiver)
    code, output, error = surgeye("query", operation, "start(bleeding) + start(bleeding)")
    assert (code, output, "Moment and Moment" in error) == (2, "", True)
    assert json.loads(surgeye("cases", "--json")[1]) == []
    assert json.loads(surgeye("query", operation, "start(bleeding)", "--json")[1])["value"] == 70


def test_without_a_terminal_an_unclear_answer_says_how_to_choose(surgeye, chat):
    chat.script["How long was the dissection?"] = "duration(dissection)"
    lines = surgeye("ask", "sample", "How long was the dissection?", "--at", 2400)[1].splitlines()
    assert [line[:3] for line in lines[1:3]] == ["1. ", "2. "]
    _, *command = shlex.split(lines[3].removeprefix("To choose, run: ").replace("NUMBER", "2"))
    chosen, direct = (
        json.loads(surgeye(*arguments, "--json")[1])
        for arguments in (command, ["query", "sample", "duration(gallbladder_dissection)", "--at", 2400])
    )
    assert (chosen["query"], chosen["value"], len(chat.requests)) == (direct["query"], direct["value"], 1)


@pytest.mark.parametrize(
    ("typed", "ending"), [("7\n2\n", "query: duration(gallbladder_dissection)"), ("\n", "To choose, run:")]
)
def test_at_a_terminal_the_reading_is_chosen_by_its_number(surgeye, chat, typed, ending):
    chat.script["How long was the dissection?"] = "duration(dissection)"
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "r+b", 0) as terminal, os.fdopen(theirs, "r+b", 0) as device:
        terminal.write(typed.encode())
        command = [sys.executable, "-m", "surgeye", "ask", "sample", "How long was the dissection?"]
        subprocess.run(command, stdin=device, stdout=device, stderr=device, cwd=ROOT, check=True, timeout=120)
        shown = terminal.read(2**16).decode()
    assert ending in shown.splitlines()[-2] and ("The choices are 1, 2." in shown) == ("7" in typed)


def test_questions_are_scored_and_misses_listed(surgeye, data, tmp_path):
    case = {"dataset": "cholec80", "video": "video02", "type": "boolean"}
    rows = [case | {"turns": ["Was there a hook?"], "value": value} for value in (True, False)]
    file = tmp_path / "questions.jsonl"
    file.write_text("\n".join(map(json.dumps, rows)))
    report = json.loads(surgeye("bench", "questions", file, "--data", data, "--json")[1])
    assert (report["accuracy"], report["wrong_but_answered"], report["misses"][0]["line"]) == (50, 50, 2)
    assert report["slowest_seconds"] >= report["median_seconds"]
    text = surgeye("bench", "questions", file, "--data", data)[1]
    assert "100%  seen(hook)  ->  answered True" in text and "slowest" in text

    file.write_text(json.dumps(rows[0]) + '\n{"dataset": "cholec80"}')
    code, _, error = surgeye("bench", "questions", file, "--data", data)
    assert (code, "line 2" in error) == (2, True)
