"""A table file as rows of text, be it delimited text or an Excel workbook."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from perception.datasets.label_files import malformed, read_text
from perception.errors import InputError, TooLargeError

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm"})
MAX_WORKBOOK_BYTES = 200 << 20
"""Unpacked. That is about half a million rows."""
_OTHER_WORKBOOKS = frozenset({".xls", ".xlsb", ".ods", ".numbers"})
_DAY_ZERO = datetime(1899, 12, 31)

Record = tuple[int, list[str]]
"""A line's number and its cells."""


@dataclass(frozen=True, slots=True)
class Sheet:
    path: Path
    content: str | list[Record]
    name: str | None = None
    """Only a workbook's sheets have one."""
    hidden: bool = False

    def __str__(self) -> str:
        return str(self.path) if self.name is None else f"{self.path}, sheet {self.name}"

    def where(self, line: int) -> str:
        return f"line {line}" if self.name is None else f"sheet {self.name}, row {line}"

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, {self.where(line)}: {problem}")

    def records(self, separator: str) -> Iterator[Record]:
        """Those that are not empty."""
        if not isinstance(self.content, str):
            yield from ((line, list(cells)) for line, cells in self.content)
            return
        reader = csv.reader(io.StringIO(self.content), delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise malformed(self.path, line, f"{error}.") from error


def read_sheets(path: Path) -> list[Sheet]:
    """Those that hold anything, visible ones first. A text file is one sheet."""
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise InputError(f"{path} cannot be read in this form. Save it as .xlsx or CSV.")
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheets = sorted((sheet for sheet in _read_workbook(path) if sheet.content), key=lambda sheet: sheet.hidden)
    else:
        sheets = [Sheet(path, text)] if (text := read_text(path)).strip() else []
    if not sheets:
        raise InputError(f"{path} is empty.")
    return sheets


def _read_workbook(path: Path) -> list[Sheet]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # They are about styles.
            if sum(member.file_size for member in ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
                raise TooLargeError(f"{path} unpacks to more than the 200 MiB limit for a workbook. Save it as CSV.")
            pages = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
            return [Sheet(path, list(_records(page)), page.title, page.sheet_state != "visible") for page in pages]
    except InputError:
        raise
    except Exception as error:  # A damaged workbook fails in any of the zip, XML and spreadsheet layers.
        raise InputError(f"{path} cannot be read as a workbook ({error}). Is it damaged, or locked?") from error


def _records(page: Any) -> Iterator[Record]:
    page.reset_dimensions()  # Some programs state a wrong size, which would cut the table short.
    for line, row in enumerate(page.iter_rows(), 1):
        if texts := {index: _shown(cell) for index, cell in enumerate(row) if cell.value is not None}:
            cells = [texts.get(index, "") for index in range(max(texts) + 1)]
            if "".join(cells).strip():
                yield line, cells


def _shown(cell: Any) -> str:
    """A cell as its CSV would have it, but with dates as ISO 8601 and numbers in full."""
    value = cell.value
    if not isinstance(value, datetime | time | timedelta):
        return str(value).upper() if isinstance(value, bool) else str(value)
    layout = re.sub(r'\[\$[^]]*]|"[^"]*"', "", cell.number_format.lower())
    if isinstance(value, datetime):
        if value.year > 1900 or re.search("[dy]", layout):
            return value.isoformat(" ").removesuffix(" 00:00:00")
        value -= _DAY_ZERO
    elif isinstance(value, time):
        value = datetime.combine(_DAY_ZERO, value) - _DAY_ZERO
    minutes, seconds = divmod(round(abs(value.total_seconds()), 3), 60)
    clock = f"{'-' if value < timedelta() else ''}{minutes // 60:.0f}:{minutes % 60:02.0f}"
    # Someone who types 5:30 sees 5:30, although the workbook keeps five and a half hours.
    if not seconds and "s" not in layout and "am/pm" not in layout:
        return clock
    return f"{clock}:{seconds:06.3f}".removesuffix(".000")
