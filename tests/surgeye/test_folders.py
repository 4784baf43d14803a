"""`surgeye add` on folders as recorders and people leave them."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from surgeye.cli import app
from surgeye.folders import find_operations
from tests.processes import ROOT
from tests.videos import clock, tissue, write_dicom, write_video


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "a.mp4", 1, 2, draw=lambda time: clock(time, (32, 24)))


def operations(folder, join="auto"):
    found = find_operations(folder, join, False, [], lambda share: None)
    return {" + ".join(path.name for path in each.files): each.problem for each in found}


@pytest.mark.parametrize(
    "expected",
    [
        ["op part1.mp4 + OP Part 2.MP4", "other_part0.mp4 + other_part1.mp4"],
        [" + ".join(f"teil{number}.mp4" for number in range(1, 11))],
        ["a (1 of 2).mp4 + a (2 of 2).mp4", "b_part1of2.mp4 + b_part2of2.mp4"],
        ["GH010007.MP4 + GH020007.MP4", "GH010008.MP4"],
        ["case 1 of 2.mp4", "case 2 of 2.mp4", "pt1.mp4", "pt2.mp4", "video01.mp4", "video02.mp4"],
    ],
)
def test_names_join_parts_only_where_they_say_so(tmp_path, clip, expected):
    for name in " + ".join(expected).split(" + "):
        shutil.copy(clip, tmp_path / name)
    assert operations(tmp_path) == dict.fromkeys(expected)
    assert len(operations(tmp_path, "folder")) == 1
    assert len(operations(tmp_path, "never")) == len(list(tmp_path.iterdir()))


def test_an_operation_with_a_missing_or_bad_part_is_not_added_in_pieces(tmp_path, clip):
    for name in ("a part1", "a part3", "b 1of2", "c part1", "c part2"):
        shutil.copy(clip, tmp_path / f"{name}.mp4")
    (tmp_path / "c part2.mp4").write_bytes(clip.read_bytes()[:200])
    a, b, c = operations(tmp_path).values()
    assert "Part 2 is missing" in a and "Part 2 is missing" in b and "c part2.mp4: the video is truncated" in c


def test_numbered_files_are_joined_where_the_picture_carries_on(tmp_path):
    def write(name, draw):
        write_video(tmp_path / name, 1.2, 10, draw=draw)

    write("00001.ts", tissue)
    write("00002.ts", lambda time: tissue(time + 1.2))
    write("00003.ts", lambda time: tissue(time)[::-1] * np.uint8(time < 1))  # Another operation, which ends on black.
    write("00004.ts", lambda time: tissue(time) * np.uint8(time > 0.2))
    for name in ("logo1.mp4", "logo2.mp4"):
        write(name, lambda time: tissue(0))
    assert list(operations(tmp_path)) == ["00001.ts + 00002.ts", "00003.ts", "00004.ts", "logo1.mp4", "logo2.mp4"]


@pytest.fixture
def archive(tmp_path, clip):
    (folder := tmp_path / "archive" / "monday").mkdir(parents=True)
    for name in ("a_part1.mp4", "a_part2.mp4", "._a_part1.mp4"):
        shutil.copy(clip, folder / name)
    (folder / "broken.mp4").write_bytes(clip.read_bytes()[:200])
    (folder / "notes.txt").write_text("Uneventful.")
    Image.fromarray(clock(0)).save(folder / "snapshot.jpg")
    write_dicom(folder.parent / "ZM0001", video=clip)
    return folder.parent


def add(service, *arguments):
    return CliRunner().invoke(app, ["add", *map(str, arguments), "--home", str(service.settings.home)])


def test_a_folder_is_queued_past_a_bad_file_and_summed_up(service, archive):
    assert "2 found" in add(service, archive, "--dry-run").stdout and not service.cases()
    result = add(service, archive)
    assert result.exit_code == 1 and "Adding: 100%" in result.stderr
    assert "monday/a_part1.mp4 + monday/a_part2.mp4: case" in result.stdout
    assert "broken.mp4: the video is truncated" in result.stdout and "2 added, 2 skipped, 1 failed." in result.stdout
    cases = {(case.name, case.duration, case.status) for case in service.cases()}
    assert cases == {("a_part1.mp4", 2, "queued"), ("ZM0001", 1, "queued")}
    (archive / "monday/broken.mp4").unlink()
    result = add(service, archive, "--stills")
    assert result.exit_code == 0 and "1 added, 2 there already, 1 skipped." in result.stdout


KILLED_IN_THE_SECOND_CASE = """
import os, signal
from surgeye import cli, intake
finish = intake.Intake.finish
def finish_once(*arguments):
    intake.Intake.finish = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    return finish(*arguments)
intake.Intake.finish = finish_once
cli.main()
"""


def test_a_run_that_was_killed_is_carried_on_and_leaves_nothing_behind(service, archive):
    command = [sys.executable, "-c", KILLED_IN_THE_SECOND_CASE, "add", archive, "--home", service.settings.home]
    assert subprocess.run(command, cwd=ROOT, capture_output=True).returncode == -9
    rows = [row for row in json.loads(add(service, archive, "--json").stdout) if row["case_id"]]
    assert [row["outcome"] for row in rows] == ["known", "added"]
    assert {path.name for path in service.settings.home.glob("media/*")} == {row["case_id"] for row in rows}
