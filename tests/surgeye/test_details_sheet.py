"""Details from a spreadsheet, as people save one."""

from datetime import date

import pytest
from openpyxl import Workbook

from perception.errors import InputError
from surgeye.details_sheet import import_details
from tests.labelled import add_labelled

WANTED = {
    "video01.mp4": {"surgeon": "Fellow", "date": "2024-04-03", "asa_grade": 2},
    "video02.mp4": {"surgeon": "Resident", "date": "2024-04-25", "asa_grade": 3.5},
}
HEADER = "case,surgeon,date,ASA grade\n"


@pytest.fixture
def read(service, tmp_path):
    for name in WANTED:
        add_labelled(service.store, name)

    def read(content, **options):
        if isinstance(content, str):
            (path := tmp_path / "log.csv").write_text(content)
        else:
            content.save(path := tmp_path / "log.xlsx")
        return import_details(service, path, **options)

    return read


def details(service):
    return {case.name: case.metadata for case in service.cases()}


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "video01.mp4,Fellow,2024-04-03,2\nvideo02.mp4,Resident,2024/4/25,3.5",
        HEADER + "VIDEO 1,Fellow,03/04/2024,2\nvideo02,Resident,25/04/2024,3.5",
        HEADER + "video01,Fellow,4/3/24 08:30,2.0\nvideo02,Resident,4/25/24 14:00,3.5",
        HEADER + 'video01,Fellow,3-Apr-24,2\nvideo02,Resident,"April 25, 2024",3.5',
        HEADER + "video01,Fellow,45385,2\nvideo02,Resident,20240425,3.5",
        "Case log 2024\n\nFile;Surgeon;Date;ASA Grade\n"
        "C:\\ops\\video01.mp4;Fellow;03.04.2024;2\n;;;\nvideo02;Resident;25.04.2024;3,5",
    ],
)
def test_every_spelling_gives_the_same_details(read, service, text):
    read(text)
    assert details(service) == WANTED


def test_a_workbook_with_its_own_numbering_and_a_row_of_no_case(read, service):
    book = Workbook()
    book.active.append(["Case", "Video", "Surgeon", "Date"])
    book.active.append([2, "video01", "Fellow", date(2024, 4, 3)])
    book.active.append([1, "video09", "Resident", None])
    assert read(book).unmatched == ["video09"]
    assert details(service)["video01.mp4"] == {"case": 2, "surgeon": "Fellow", "date": "2024-04-03"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("video01,Fellow,03/04/2024,2", "line 2: date is '03/04/2024', which could have the day or the month first"),
        ("video01,Fellow,2024-04-03,2\nvideo02,Fellow,spring,2", "line 3: date is 'spring', which is no date"),
        ("video01,Fellow,,2\nvideo01,Resident,,2", "line 3: 'video01' has other details further up"),
        ("video01,Fellow,,#DIV/0!", "line 2: asa_grade is #DIV/0!, which is a formula's error"),
        ("hernia,Fellow,,2", "no row names a case"),
        (f"video01,Fellow,,2\nvideo02,{'x' * 1001},,2", "video02.mp4: The detail 'surgeon' must be text of at most"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_is_named_and_changes_nothing(read, service, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(HEADER + rows)
    assert not any(details(service).values())


def test_the_order_of_dates_can_be_given_and_a_blank_changes_nothing(read, service):
    read(HEADER + "video01,Fellow,,2")
    read(HEADER + "video01,,03/04/2024,", day_first=True)
    assert details(service)["video01.mp4"] == WANTED["video01.mp4"]
