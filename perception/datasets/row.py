"""Typed values from a table's row. Every error names the file and the line."""

import math
import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol
from unicodedata import normalize

from perception.datasets.label_files import entry
from perception.datasets.names import label_name
from perception.datasets.sheets import Sheet
from perception.errors import InputError

# Spreadsheets write TRUE and FALSE in the language of their menus.
_YES = "1 true yes y x ✓ ✔ present wahr ja vrai oui verdadero sí si vero sì verdadeiro sim waar sant sand tosi prawda"
_NO = "0 false no n absent falsch nein faux non falso não onwaar nee falskt falsk usann nej epätosi fałsz"
_FLAGS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_BLANKS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null"})
_CLOCK = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):([0-5]?\d(?:[.,]\d+)?)")
_TWELVE_HOURS = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap])\.? ?m\.?", re.I)
_WITH_UNITS = re.compile(
    r"""(?:(\d{1,9}) ?h ?)?(?:(\d{1,9}) ?(?:m|min|') ?)?(?:(\d{1,9}(?:[.,]\d\d?)?) ?(?:s|sec|"))?"""
)
NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"(?<=\d)(?:[\s']|,(?=.*\.)|\.(?=.*,))(?=\d{3}(?!\d))")
"""A mark that can only be grouping digits."""
GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
"""Either a fraction or thousands."""


def as_flag(text: str) -> bool | None:
    return _FLAGS.get(re.sub(r"([.,]0+)?(e\+0+)?$", "", normalize("NFKC", text).lower()))


def _seconds(hours: str | None, minutes: str | None, seconds: str | None) -> float:
    return float(hours or 0) * 3600 + float(minutes or 0) * 60 + float((seconds or "0").replace(",", "."))


class Header(Protocol):
    """What a row needs to know about its table."""

    sheet: Sheet
    columns: dict[str, int]

    @property
    def decimal_mark(self) -> str | None: ...


@dataclass(slots=True)
class Row:
    table: Header
    line: int
    cells: list[str]

    def error(self, problem: str) -> InputError:
        return self.table.sheet.error(self.line, problem)

    def blamed(self) -> AbstractContextManager[None]:
        """Report a `ValueError` as this row's fault."""
        return entry(self.table.sheet.path, self.table.sheet.where(self.line))

    def get(self, column: str) -> str:
        """The cell's text; empty if the column or its value is missing."""
        index = self.table.columns.get(column)
        text = self.cells[index].strip() if index is not None and index < len(self.cells) else ""
        return "" if text.lower() in _BLANKS else text

    def text(self, column: str) -> str:
        if text := self.get(column):
            return text
        raise self.error(f"{column} has no value.")

    def label(self, column: str) -> str:
        with self.blamed():
            return label_name(self.text(column))

    def choice(self, column: str, names: tuple[str, ...], first: int = 0) -> str:
        """One of `names`, given in any spelling or by its number, counted from `first`."""
        text = self.text(column)
        name = dict(enumerate(names, first)).get(self.integer(column)) if NUMBER.fullmatch(text) else self.label(column)
        if name is None or name not in names:
            raise self.error(f"{column} is {text!r}, not one of {', '.join(names)}.")
        return name

    def flag(self, column: str) -> bool:
        text = self.text(column)
        if (flag := as_flag(text)) is None:
            raise self.error(f"{column} is {text!r}, not 1 or 0.")
        return flag

    def number(self, column: str) -> float:
        text = self.text(column)
        grouped = GROUPED.fullmatch(text)
        if grouped and grouped[1] != self.table.decimal_mark:
            raise self.error(f"{column} is {text!r}, which is ambiguous. Write it without a thousands separator.")
        try:
            number = float(_THOUSANDS.sub("", normalize("NFKC", text)).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.error(f"{column} is {text!r}, not a number.")
        return number

    def integer(self, column: str) -> int:
        text = self.text(column)
        if text.isdecimal() and len(text) < 19:
            return int(text)
        if GROUPED.fullmatch(text) or not (number := self.number(column)).is_integer():
            raise self.error(f"{column} is {text!r}, not a whole number without separators.")
        return int(number)

    def seconds(self, column: str) -> float:
        """A time, as seconds, `mm:ss`, `h:mm:ss`, `5m 30s`, or as a spreadsheet shows it on a 12-hour clock."""
        text = normalize("NFKC", self.text(column))
        if clock := _CLOCK.fullmatch(text) or _WITH_UNITS.fullmatch(text):
            return _seconds(*clock.groups())
        if clock := _TWELVE_HOURS.fullmatch(text):
            return _seconds(str(int(clock[1]) % 12 + 12 * (clock[4] in "pP")), clock[2], clock[3])
        if ":" in text:
            raise self.error(f"{column} is {text!r}, not a time from the first frame, such as 0:25:30.")
        if (seconds := self.number(column)) < 0:
            raise self.error(f"{column} is negative.")
        return seconds
