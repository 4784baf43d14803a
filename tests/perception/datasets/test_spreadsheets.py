"""Label sheets as people make them."""

from datetime import time, timedelta

import pytest
from openpyxl import Workbook

from perception.datasets import DataFolder, Given, open_dataset, read_case
from perception.datasets.summary import summarise
from perception.errors import InputError
from tests.videos import write_video


def episodes(path, video=None, **given):
    return [(each.label, each.start, each.end) for each in read_case("plain", path, video, **given).evidence.findings]


@pytest.mark.parametrize(
    "text",
    [
        "Video,Phase,Start,End\nop1.mp4,Access,0:00,3:30\n,Closure,3:30,6:00\nTotal,,,6:00",
        "File:,op1.mp4\n\nSurgical phase;Start time (hh:mm:ss);End time (hh:mm:ss)\n"
        "Access;0:00:00;0:03:30\nClosure;0:03:30;0:06:00",
        "video,task,label,start,end\nop1,phase,access,12:00:00 AM,12:03:30 AM\nOP1,,closure,12:03:30 AM,12:06:00 AM",
        "Fall;Phase;Beginn;Dauer\nop1;Access;0;3m 30s\nop1;Closure;210;2 min 30 s\nop1;Suturing;;",
        "phase,start (min),end (min)\naccess,0,3.5\nclosure,3.5,6",
        "phase,start_ms,end_ms\naccess,0,210000\nclosure,210000,360000",
        "phase,start (mm:ss),end (mm:ss)\naccess,0,3.3\nclosure,3.30,6",
        "phase,start frame,end frame\naccess,0,5249\nclosure,5250,8999",
        "Patient,Case,Category,Label,From,To\n7,op1,Phases,Access,0,\n7,op1,Phases,Closure,210,360",
    ],
)
def test_sheets_of_intervals_read_the_same_however_they_are_laid_out(write, text):
    case = read_case("plain", write("op1_phases.csv", text), fps=25)

    assert case.name == "op1"
    assert [(each.task, each.label, each.start, each.end) for each in case.evidence.findings] == [
        ("phase", "access", 0, 210),
        ("phase", "closure", 210, 360),
    ]


def test_a_workbook_may_have_a_sheet_for_each_operation(tmp_path):
    book = Workbook()
    book.active.append(["How to fill this in"])
    for name in ("op1", "op2"):
        sheet = book.create_sheet(name)
        sheet.append(["Phase", "Tools", "Start", "End", "Comment"])
        sheet.append(["Access", "hook, grasper", time(0), time(0, 3, 30), "slow"])
    book.save(tmp_path / "labels.xlsx")
    dataset = open_dataset("plain", tmp_path)

    assert dataset.videos() == ["op1", "op2"]
    assert episodes(tmp_path, "op2") == [("grasper", 0, 210), ("hook", 0, 210), ("access", 0, 210)]
    assert "hold no labels: Sheet." in " ".join(dataset.notes) and "sheet op1: Comment." in " ".join(dataset.notes)


def test_an_event_without_an_end_covers_its_second(write):
    text = "task,label,start,end\nphase,preparation,12:00:00 AM,12:03:20 AM\nevent,clip applied,12:01:10 AM,"

    assert episodes(write("op1.csv", text)) == [("preparation", 0, 200), ("clip_applied", 70, 71)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,00:00,25:30:00\nb,25:30:00,29:00:00", "minutes read as hours"),
        ("a,0,0.002314815\nb,0.002314815,0.017708333", "fractions of a day"),
        ("a,0,1.0625\nb,1.0625,1.208333333", "fractions of a day"),
        ("a,9:15:10 AM,9:40:00 AM", "times of day"),
        ("a,2026-01-31 09:15:00,2026-01-31 09:40:00", "not a time from the first frame"),
        ("a,0,300\nb,200,600", r"line 3: b overlaps a \(line 2\) from 200 s to 300 s"),
        ("a,0,300\na,10,20\nb,200,600", r"line 4: b overlaps a \(line 2\)"),
    ],
)
def test_times_that_cannot_be_meant_stop_training_and_imports(write, tmp_path, rows, message):
    path = write("op1.csv", f"phase,start,end\n{rows}")

    with pytest.raises(InputError, match=message):
        read_case("plain", path)
    with pytest.raises(InputError, match=message):
        DataFolder(tmp_path).samples(tmp_path.name, pixels=False)


def test_footage_shows_that_a_workbook_read_minutes_as_hours(tmp_path):
    book = Workbook()
    book.active.append(["Phase", "Start", "End"]), book.active.append(["Access", 0, timedelta(hours=1, minutes=30)])
    book.save(tmp_path / "op1.xlsx")
    write_video(tmp_path / "op1.mp4", times=[0, 95], fps=1)

    with pytest.raises(InputError, match=r"row 2: .* ends at 96 s\. The times look like minutes read as hours"):
        DataFolder(tmp_path).samples(tmp_path.name)


@pytest.mark.parametrize(
    "files",
    [
        {"op1.csv": "time,phase\n5,a\n5,b"},
        {"op1.csv": "time,phase:a,phase:b\n5,1,1"},
        {"op1.csv": "time,phase\n5,a", "op1_intervals.csv": "phase,start,end\nb,0,9"},
    ],
)
def test_two_phases_on_one_frame_are_refused(folder, files):
    with pytest.raises(InputError, match=r"line \d: the phase .*is both a and b"):
        read_case("plain", folder(files))


def test_labels_that_differ_by_a_sign_stay_apart(write):
    names = ["stone >5 mm", "stone <5 mm", "stone ≥5 mm", "CVS+", "CVS-", "CVS", "L-hook"]
    rows = "".join(f"event,{name},{n},{n + 1}\n" for n, name in enumerate(names))

    assert [label for label, *_ in episodes(write("a.csv", f"task,label,start,end\n{rows}"))] == [
        *("stone_over_5_mm", "stone_under_5_mm", "stone_at_least_5_mm", "cvs_plus", "cvs_minus", "cvs", "l_hook")
    ]
    assert len(episodes(write("b.csv", "time,stone >5 mm,stone <5 mm\n0,1,0\n1,0,1"))) == 2


@pytest.mark.parametrize(("yes", "no"), [("WAHR", "FALSCH"), ("VRAI", "FAUX"), ("Sí", "No"), ("1,0", "0,0")])
def test_flags_in_other_languages(write, yes, no):
    case = read_case("plain", write("op1.csv", f"time;bleeding\n0;{no}\n1;{yes}\n2;{no}"))

    assert ([(each.start, each.end) for each in case.evidence.findings], case.duration) == ([(1, 2)], 3)


def test_the_summary_names_what_was_read_and_all_that_was_not(folder):
    table = "Monday\ntime,phase,rater,site,bleeding,fog,notes\n0,a,1,1,1,0,fine\n1,b,1,1,1,1,\n2,,,,,,late"
    root = folder({"op1.csv": table, "cases.csv": "name,age\nop1,50", "old/op1.csv": table, "scan.pdf": "%PDF"})

    text = "\n".join(summarise(open_dataset("plain", root, Given(skip=("Fog", "smoek")))))

    for part in (
        "op1: 00:00 to 00:02, labels only",
        "bleeding: 00:02 in 1 span, from 00:00 to 00:02",
        "Skipped columns of op1.csv: rater, site, notes.",
        "Skipped as asked: fog.",
        "is called smoek.",
        "titles and comments in op1.csv: lines 1.",
        "have no label: lines 5.",
        "files of their format: old/op1.csv.",
        "known format: cases.csv, scan.pdf.",
    ):
        assert part in text
    assert "fog:" not in text and "rater:" not in text
