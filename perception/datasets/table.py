"""The one reader of tabular label files, as datasets publish them and as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

from perception.datasets.label_files import malformed, read_text
from perception.datasets.row import GROUPED, NUMBER, Row
from perception.errors import InputError

T = TypeVar("T")

SEPARATORS = ",\t;| "
MAX_FRAME = 10_000_000
TITLE_LINES = 50
"""How far down the header, or a headerless file's first row, may be."""

_SECONDS_SUFFIX = re.compile(r"_(s|sec|secs|seconds)$")


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def _is_comment(cells: list[str]) -> bool:
    """Unlike a row that starts with `#12` or `#REF!`."""
    return cells[0].startswith("#") and (cells[0][1:2] in ("", " ") or len(cells) == 1)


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
        if not self._text.strip():
            raise InputError(f"{path} is empty.")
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
            if line < self.header_line or cells == self._header or _is_comment(cells):
                continue
            if self._rest is not None:
                cells[self._rest :] = [self._separator.join(cells[self._rest :]).strip(self._separator)]
            # A note under an empty heading is harmless, but an unquoted separator has shifted the row's values.
            if len(cells) != len(self._header or ()) and "".join(cells[self._width :]).strip():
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
        marks = (number[1] for number in numbers if number and not GROUPED.fullmatch(number[0]))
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
                        required[len(cells) :] if any(NUMBER.fullmatch(cell.strip()) for cell in cells) else required
                    )
                if not missing:
                    return separator, line, cells
                nearest = max(nearest, (len(required) - len(missing), line, missing), key=lambda found: found[0])
        _, line, missing = nearest
        if header:
            raise malformed(self.path, line, f"the header has no column for {', '.join(missing)}.")
        raise malformed(self.path, line, f"expected rows of {len(required)} values that start with a number.")
