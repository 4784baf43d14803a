"""`surgeye import` and `surgeye data check`, as a user runs them."""

import json
import sys

import PIL.Image
import pytest

from surgeye.cli import main


@pytest.fixture
def surgeye(tmp_path, monkeypatch, capsys, own_settings):
    """Runs a command, and gives its exit code, stdout and stderr."""
    monkeypatch.setenv("SURGEYE_HOME", str(tmp_path / "home"))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["surgeye", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_every_operation_is_imported_with_a_summary_or_none_is(surgeye, tmp_path):
    labels = tmp_path / "labels.csv"
    rows = "Video,Phase,Start,End,Rater\nop1,Access,0,9,A\nop2,Access,0,5,A\n"
    labels.write_text(rows + "op2,Closure,3,8,A")
    assert surgeye("import", labels)[0] == 2 and json.loads(surgeye("cases", "--json")[1]) == []

    labels.write_text(rows)
    _, out, summary = surgeye("import", labels, "--json")
    first, second = json.loads(out)
    assert (first["name"], second["name"], "op2: 00:00 to 00:05" in summary, "Rater" in summary) == ("op1", "op2", 1, 1)

    labels.write_text("time,smoke\n2,1")
    assert json.loads(surgeye("import", labels, "--case", first["id"], "--json")[1])["id"] == first["id"]
    assert json.loads(surgeye("query", first["id"], "seen(smoke)", "--json")[1])["value"] is True


def test_checking_data_draws_the_labels_over_their_pictures(surgeye, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    PIL.Image.new("RGB", (384, 240), (90, 90, 90)).save(folder / "op1_0.png")
    (folder / "op1_0.txt").write_text("0 0.5 0.5 0.5 0.5")
    (folder / "classes.txt").write_text("hook")

    code, out, _ = surgeye("data", "check", folder, "--sheet", tmp_path / "sheet.png")

    assert (code, "op1: train, 00:00 to 00:01, 1 picture" in out, "1 box" in out) == (0, True, True)
    with PIL.Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.getpixel((200, 128)) == (90, 90, 90) != sheet.getpixel((8 + 96, 128))
