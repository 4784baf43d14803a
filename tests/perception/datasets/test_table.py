from datetime import date, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from perception.datasets import read_case
from perception.datasets.label_files import read_text
from perception.datasets.table import Table
from perception.errors import InputError


def read(path):
    return [(row.label("label"), row.seconds("start")) for row in Table(path, ["label", "start"])]


@pytest.mark.parametrize(
    "text",
    [
        "label,start\nspecimen_bag,1250.5\n",
        "\ufeffLabel;Start (s)\r\nSpecimenBag;1250,5\r\n;\r\n",
        "sep=;\nlabel;start\nspecimen bag;1.250,5",
        'Theatre 4, Monday,,\n,,\nSTART,LABEL,\n"1,250.5", Specimen Bag ,\n',
        "# exported\nlabel\tstart\tnote\n\nlabel\tstart\tnote\nspecimen-bag\t20:50.5\tlate\n# end\n",
        "label  start\rspecimen_bag  0:20:50.5\r",
    ],
)
def test_files_as_people_save_them_read_the_same(write, text):
    assert read(write("labels.csv", text)) == [("specimen_bag", 1250.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\nlabel,begin\nhook,1", "line 2: the header has no column for start"),
        ("label,start\nhook,1\n\nhook,soon", "line 4: start is 'soon', not a number"),
        ('label,start\n"two\nlines",1\nhook,', "line 4: start has no value"),
        ("start,label\n#REF!,hook", "line 2: start is '#REF!'"),
        ("label,start\nhook,1,5", "line 2: 3 values for 2 columns"),
        ("label;start\nhook;1.250", "line 2: start is '1.250', which is ambiguous"),
        ("label,start\n???,1", "line 2: '\\?\\?\\?' is not a name"),
        ("label,start,Start\nhook,1,2", "line 1: more than one column means 'start'"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(write, text, message):
    with pytest.raises(InputError, match=f"labels.csv, {message}"):
        read(write("labels.csv", text))


def test_another_number_settles_the_decimal_mark(write):
    assert read(write("labels.csv", "label;start\nhook;1,250\nhook;2,5")) == [("hook", 1.25), ("hook", 2.5)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["hémostase", "spülung", "ñ", "ablösung_größer", "cœur"])
def test_every_encoding_that_excel_saves_is_read(tmp_path, encoding, label):
    (tmp_path / "labels.csv").write_bytes(f"label;start\r\n{label};1".encode(encoding))

    assert read(tmp_path / "labels.csv") == [(label, 1)]


def test_a_workbook_reads_as_it_is_shown(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Monday")
    cells = [(1.255, "General"), (time(5, 30), "h:mm"), (time(0, 5, 30), "mm:ss"), (timedelta(hours=1), "[h]:mm:ss")]
    sheet.append(["Theatre 4"]), sheet.append([None, "Label", "Start", "Day", "Done"])
    for value, layout in cells:
        sheet.append([None, "Hook", value, date(2024, 2, 1), True, "a note"])
        sheet.cell(sheet.max_row, 3).number_format = layout
    book.save(tmp_path / "labels.xlsx")
    first, *_ = Table(tmp_path / "labels.xlsx", ["label"])

    assert [start for _, start in read(tmp_path / "labels.xlsx")] == [1.255, 330, 330, 3600]
    assert (first.text("day"), first.flag("done")) == ("2024-02-01", True)
    assert "labels.xlsx, sheet Monday, row 3: wrong" in str(first.error("wrong"))


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "cannot be read as a workbook"), ("a.xls", "Save it as")])
def test_a_workbook_that_cannot_be_read_is_refused(write, name, message):
    with pytest.raises(InputError, match=message):
        read(write(name, "label,start"))


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=12))
def test_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, word):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    path.write_text(text := f"label,start\n{word},1", encoding="utf-8")

    assert read_text(path) == text


def test_accents_read_the_same_however_they_are_composed(write):
    assert read(write("labels.csv", "label,start\nhe\u0301mostase,1")) == [("hémostase", 1)]


@given(
    st.sampled_from(["task,label,start,end\n", "time;phase;hook\n", "image,event:x\n", ""]),
    st.lists(st.sampled_from([*',,;\t\n\n" #-.:\0', "phase", "1", "20", "1e99", "²", "a/1.png"]), max_size=25),
)
def test_any_text_is_read_or_refused_with_a_message(tmp_path_factory, header, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(header + "".join(pieces), encoding="utf-8")
    try:
        assert read_case("plain", path).duration > 0
    except InputError as error:
        assert str(error)
