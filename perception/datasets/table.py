"""The one reader of tabular label files, as datasets publish them and as spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

from perception.datasets.files import entry, malformed, read_text
from perception.errors import InputError
from perception.vocabulary import canonical

T = TypeVar("T")

SEPARATORS = ",\t;| "
MAX_FRAME = 10_000_000
TITLE_LINES = 50
"""How far down the header, or a headerless file's first row, may be."""

_FLAGS = dict.fromkeys(("1", "true", "yes", "y", "x"), True) | dict.fromkeys(("0", "false", "no", "n"), False)
_BLANKS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null"})
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_SECONDS_SUFFIX = re.compile(r"_(s|sec|secs|seconds)$")


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def _flag(text: str) -> bool | None:
    return _FLAGS.get(re.sub(r"[.,]0+$", "", text.lower()))


def is_flag(text: str) -> bool:
    return _flag(text) is not None


@dataclass(slots=True)
class Row:
    table: "Table"
    line: int
    cells: list[str]

    def error(self, problem: str) -> InputError:
        return malformed(self.table.path, self.line, problem)

    def blamed(self) -> AbstractContextManager[None]:
        """Report a `ValueError` as this row's fault."""
        return entry(self.table.path, f"line {self.line}")

    def get(self, column: str) -> str:
        """The cell's text; empty if the column or its value is missing."""
        index = self.table.columns.get(column)
        text = self.cells[index].strip() if index is not None and index < len(self.cells) else ""
        return "" if text.lower() in _BLANKS else text

    def text(self, column: str) -> str:
        if text := self.get(column):
            return text
        raise self.error(f"{column} is empty.")

    def choice(self, column: str, names: tuple[str, ...], first: int = 0) -> str:
        """One of `names`, given in any spelling or by its number, counted from `first`."""
        text = self.text(column)
        name = {str(number): name for number, name in enumerate(names, first)}.get(text) or canonical(text)
        if name not in names:
            raise self.error(f"{column} is {text!r}, not one of {', '.join(names)}.")
        return name

    def flag(self, column: str) -> bool:
        text = self.text(column)
        if (flag := _flag(text)) is None:
            raise self.error(f"{column} is {text!r}, not 1 or 0.")
        return flag

    def number(self, column: str) -> float:
        text = self.text(column)
        grouped = _GROUPED.fullmatch(text)
        if grouped and grouped[1] != self.table.decimal_mark:
            raise self.error(f"{column} is {text!r}, which is ambiguous. Write it without a thousands separator.")
        try:
            number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.error(f"{column} is {text!r}, not a number.")
        return number

    def integer(self, column: str) -> int:
        text = self.text(column)
        if text.isdecimal() and len(text) < 19:
            return int(text)
        if _GROUPED.fullmatch(text) or not (number := self.number(column)).is_integer():
            raise self.error(f"{column} is {text!r}, not a plain whole number.")
        return int(number)

    def seconds(self, column: str) -> float:
        """A time, as seconds, `mm:ss` or `h:mm:ss`."""
        if clock := _CLOCK.fullmatch(self.text(column)):
            return float(clock[1] or 0) * 3600 + float(clock[2]) * 60 + float(clock[3].replace(",", "."))
        if (seconds := self.number(column)) < 0:
            raise self.error(f"{column} is negative.")
        return seconds


class Table:
    """Rows of a delimited file. The separator is whichever one reveals the `required` columns.

    Headings match in any case and through `aliases`. Title lines, empty rows, `#` comments and repeats of the header
    are skipped. With `header=False`, `required` names the leading columns, and rows start with a number.
    With `rest`, the last column takes the remainder of the line, as a name with spaces or commas needs.
    """

    def __init__(
        self,
        path: Path,
        required: Sequence[str],
        *,
        aliases: Mapping[str, str] | None = None,
        header: bool = True,
        rest: bool = False,
        errors: str = "strict",
    ) -> None:
        self.path = path
        self._text = read_text(path, errors)
        self._aliases = aliases or {}
        self._rest = len(required) - 1 if rest else None
        self._separator, self.header_line, cells = self._locate(required, header)
        self._header = cells if header else None
        self._width = max(index + 1 for index, cell in enumerate(cells) if cell.strip())
        names = [self._name(cell) for cell in cells] if header else list(required)
        self.columns = {name: index for index, name in enumerate(names) if name}
        self.headings = {name: cells[index].strip() for name, index in self.columns.items()} if header else {}
        if repeated := [name for name in self.columns if names.count(name) > 1]:
            raise malformed(path, self.header_line, f"more than one column means {repeated[0]!r}.")

    def __iter__(self) -> Iterator[Row]:
        for line, cells in self._records(self._separator):
            if line < self.header_line or cells == self._header or cells[0].startswith("#"):
                continue
            if self._rest is not None:
                cells[self._rest :] = [self._separator.join(cells[self._rest :]).strip(self._separator)]
            if len(cells) > self._width and "".join(cells[self._width :]).strip():
                raise malformed(self.path, line, f"{len(cells)} values for {self._width} columns.")
            yield Row(self, line, cells)

    def index(self, column: str, parse: Callable[[Row], T], every: int = 1, first: int = 0) -> dict[int, T]:
        """Parsed rows by their frame number, keeping multiples of `every`. Rows that repeat a frame must agree."""
        position = self.columns[column]
        parsed: dict[tuple[str, ...], T] = {}
        values: dict[int, T] = {}
        for row in self:
            if not first <= (frame := row.integer(column)) <= MAX_FRAME:
                raise row.error(f"{column} is {frame}, outside {first} to {MAX_FRAME}.")
            # Label files repeat a few distinct rows thousands of times.
            if (key := (*row.cells[:position], *row.cells[position + 1 :])) not in parsed:
                parsed[key] = parse(row)
            if frame % every == 0 and values.setdefault(frame, parsed[key]) != parsed[key]:
                raise row.error(f"{column} {frame} was labelled differently further up.")
        if not values:
            raise malformed(self.path, self.header_line, "there are no labelled rows.")
        return values

    @cached_property
    def decimal_mark(self) -> str | None:
        """What the file's unambiguous numbers use. Without any, a point, unless the separator hints at a comma."""
        numbers = (re.fullmatch(r"-?\d+([.,])\d+", cell.strip()) for row in self for cell in row.cells)
        marks = (number[1] for number in numbers if number and not _GROUPED.fullmatch(number[0]))
        return next(marks, None if self._separator == ";" else ".")

    def _name(self, heading: str) -> str:
        key = _SECONDS_SUFFIX.sub("", _key(heading))
        return self._aliases.get(key, key)

    def _records(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(self._text), delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise malformed(self.path, line, f"{error}.") from error

    def _locate(self, required: Sequence[str], header: bool) -> tuple[str, int, list[str]]:
        nearest: tuple[int, int, list[str]] = (0, 1, list(required))
        for separator in SEPARATORS if header else SEPARATORS.replace(" ", ": "):
            for line, cells in islice(self._records(separator), TITLE_LINES):
                if header:
                    names = {self._name(cell) for cell in cells}
                    missing = [name for name in required if name not in names]
                else:
                    missing = list(
                        required[len(cells) :] if re.fullmatch(r"-?\d+(\.0+)?", cells[0].strip()) else required
                    )
                if not missing:
                    return separator, line, cells
                nearest = max(nearest, (len(required) - len(missing), line, missing), key=lambda found: found[0])
        _, line, missing = nearest
        if header:
            raise malformed(self.path, line, f"the header has no column for {', '.join(missing)}.")
        raise malformed(self.path, line, f"expected rows of {len(required)} values that start with a number.")
