import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.datasets import read_case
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


def test_text_in_another_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "labels.csv").write_bytes("label,start\nhémostase,1".encode("cp1252"))

    with pytest.raises(InputError, match="line 2: this is not UTF-8"):
        read(tmp_path / "labels.csv")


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
