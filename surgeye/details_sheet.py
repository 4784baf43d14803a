"""Sets the details of many cases from a spreadsheet with a row for each."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from unicodedata import normalize

from pydantic import BaseModel, Field

from memory_store.cases import Case
from memory_store.details import Detail, day_comes_first, is_date_key, iso_date, key_of
from perception.datasets.names import name_key
from perception.datasets.row import NUMBER, Row
from perception.datasets.sheets import read_sheets
from perception.datasets.table import Table
from perception.errors import InputError
from perception.procedure_names import same_procedure, typed_procedure
from surgeye.service import Service

_NAMING = "case_id id case name case_name video video_id video_name file filename file_name recording".split()
"""Headings of a column that may say which case a row is about."""
_FAILED_FORMULA = re.compile(r"#[A-Z/0]+[!?]")
_DAY_ZERO = date(1899, 12, 30)
"""What a spreadsheet counts its days from."""

_Rows = dict[str, Row]


class SheetReport(BaseModel):
    cases: list[str] = Field(description="The ids of the cases that got details.")
    keys: list[str]
    unmatched: list[str] = Field(description="What the rows are called that name no case. They were skipped.")

    def __str__(self) -> str:
        said = f"Set {', '.join(self.keys)} for {len(self.cases)} case{'s' * (len(self.cases) != 1)}."
        more = f" and {len(self.unmatched) - 5} more" * (len(self.unmatched) > 5)
        return said + f" No case is called {', '.join(self.unmatched[:5])}{more}." * bool(self.unmatched)


def import_details(service: Service, path: Path, day_first: bool | None = None) -> SheetReport:
    """A blank cell changes nothing, and so does a file with any fault. `day_first` settles dates like 03/04/2024."""
    cases = {case.id: case for case in service.store.cases.list()}
    table, naming, rows, unmatched = _match(path, list(cases.values()))
    columns = [column for column in table.columns if column not in (naming, "name", "case_id")]
    if not columns:
        raise table.error("there is no column of details beside the one that names the cases.")
    changes: dict[str, dict[str, Detail | None]] = {case_id: {} for case_id in rows}
    for column in (column for column in columns if column != "procedure"):
        read = _reader(table, column, day_first)
        for case_id, row in rows.items():
            changes[case_id] |= {key_of(table.headings[column]): read(row)} if row.get(column) else {}
    procedures = {case_id: _procedure(row) for case_id, row in rows.items() if row.get("procedure")}
    service.store.cases.describe(changes)
    for case_id, procedure in procedures.items():
        if procedure and not same_procedure(procedure, cases[case_id].procedure or ""):
            service.change_procedure(case_id, procedure)
    return SheetReport(cases=list(rows), keys=[key_of(table.headings[c]) for c in columns], unmatched=unmatched)


def _match(path: Path, cases: Sequence[Case]) -> tuple[Table, str, _Rows, list[str]]:
    """By the column that names the most cases, as a log may also number them in its own way."""
    known: dict[str, list[str]] = defaultdict(list)
    for case in cases:
        for key in {f"={case.id}", f"={case.name}", _key(case.name)}:
            known[key].append(case.id)
    tables = []
    for sheet, naming in product(read_sheets(path), _NAMING):
        try:
            table = Table(path, [naming], sheet=sheet)
        except InputError as error:
            if "no column for" not in str(error):
                raise
            continue
        names = [row.get(naming) for row in table if row.get(naming)]
        exact = sum(f"={name}" in known or (_key(name) in known and not name.isdecimal()) for name in names)
        tables.append(((exact, sum(_key(name) in known for name in names)), table, naming))
    if not tables:
        raise InputError(f"{path} needs a column headed case, name, video or file, with each case's name or id.")
    _, table, naming = max(tables, key=lambda each: each[0])
    rows: _Rows = {}
    unmatched = []
    for row in (row for row in table if row.get(naming)):
        name = row.get(naming)
        found = known.get(f"={name}") or known.get(_key(name)) or []
        if len(found) > 1:
            raise row.error(f"{len(found)} cases are called {name!r}. Rename one, or give its id.")
        if not found:
            unmatched.append(name[:80])
        elif rows.setdefault(found[0], row).cells != row.cells:
            raise row.error(f"{name!r} has other details further up.")
    if not rows:
        raise table.error(f"no row names a case. The column {table.headings[naming]!r} should have names or ids.")
    return table, naming, rows, unmatched


def _key(name: str) -> str:
    return name_key(re.sub(r"\.[A-Za-z]\w{1,3}$", "", re.split(r"[/\\]", name)[-1])) or name


def _reader(table: Table, column: str, day_first: bool | None) -> Callable[[Row], Detail]:
    """A column is of dates, of numbers or of text as a whole, so one clear date settles the order of all."""
    texts = [text for row in table if (text := row.get(column))]
    if is_date_key(column) or all(_is_date(text) for text in texts):
        orders = {day_comes_first(text) for text in texts} - {None}
        if day_first is None and len(orders) == 1:
            day_first = orders.pop()
        return lambda row: _date(row, column, day_first)

    def number_or_text(row: Row) -> Detail:
        text = row.get(column)
        if _FAILED_FORMULA.fullmatch(text):
            raise row.error(f"{column} is {text}, which is a formula's error. Mend it, or leave it blank.")
        if not NUMBER.fullmatch(normalize("NFKC", text)) or re.match(
            r"0\d|\d{16}", text
        ):  # A long or padded number is an identifier.
            return text
        return int(number) if (number := row.number(column)).is_integer() else number

    return number_or_text


def _is_date(text: str) -> bool:
    return not text.isdecimal() and bool(iso_date(text, day_first=day_comes_first(text) is not False))


def _date(row: Row, column: str, day_first: bool | None) -> str:
    text = row.get(column)
    if serial := re.fullmatch(r"([2-6]\d{4})([.,]\d+)?", text):
        return (_DAY_ZERO + timedelta(int(serial[1]))).isoformat()
    if day_first is not None and day_comes_first(text) not in (None, day_first) and "." not in text:
        raise row.error(f"{column} is {text!r}, which does not have the {'day' if day_first else 'month'} first.")
    try:
        found = iso_date(text, day_first)
    except InputError:
        raise row.error(
            f"{column} is {text!r}, which could have the day or the month first. Say which, or write it as YYYY-MM-DD."
        ) from None
    if found is None:
        raise row.error(f"{column} is {text!r}, which is no date. Write it as YYYY-MM-DD.")
    return found


def _procedure(row: Row) -> str | None:
    try:
        return typed_procedure(row.get("procedure"))
    except InputError as error:
        raise row.error(str(error)) from None
