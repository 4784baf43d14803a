"""The one reader of tabular label files, as datasets publish them and as spreadsheets save them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice, product, takewhile
from pathlib import Path
from typing import TypeVar
from unicodedata import normalize

from perception.datasets.row import GROUPED, NUMBER, Row
from perception.datasets.sheets import Record, Sheet, read_sheets
from perception.errors import InputError
from perception.vocabulary import spell_signs

T = TypeVar("T")

SEPARATORS = ",\t;| "
MAX_FRAME = 10_000_000
TITLE_LINES = 50
"""How far down the header, or a headerless file's first row, may be."""

_SECONDS_SUFFIX = re.compile(r"_(s|sec|secs|seconds)$")


def _key(heading: str) -> str:
    """Signs stay, so that `stone >5` and `stone <5` are two columns."""
    return re.sub(r"[\W_]+", "_", spell_signs(normalize("NFKC", heading)).lower()).strip("_")


def _is_comment(cells: list[str]) -> bool:
    """Unlike a row that starts with `#12` or `#REF!`."""
    return cells[0].startswith("#") and (cells[0][1:2] in ("", " ") or len(cells) == 1)


class MissingColumnError(InputError):
    """No line is a header with the columns that were asked for."""


class Table:
    """Rows of a delimited file or a workbook. The separator, or the sheet, is whichever has the `required` columns.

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
        sheet: Sheet | None = None,
    ) -> None:
        self.path = path
        self._aliases = aliases or {}
        self._rest = len(required) - 1 if rest else None
        sheets = [sheet] if sheet else read_sheets(path)
        self.sheet, self._separator, self.header_line, cells = self._locate(sheets, required, header)
        self._header = cells if header else None
        self._width = max(index + 1 for index, cell in enumerate(cells) if cell.strip())
        names = self._names(cells) if header else list(required)
        self.comments: list[int] = []
        """The lines that iterating passed over."""
        self.unheaded: list[int] = []
        """The lines where it met text outside the columns."""
        self.columns = {name: index for index, name in enumerate(names) if name}
        self.headings = {name: cells[index].strip() for name, index in self.columns.items()} if header else {}
        if repeated := [name for name in self.columns if names.count(name) > 1]:
            raise self.error(f"more than one column means {repeated[0]!r}.")

    def __iter__(self) -> Iterator[Row]:
        self.comments, self.unheaded = comments, unheaded = list[int](), list[int]()
        blank = [index for index, cell in enumerate(self._header or ()) if index < self._width and not cell.strip()]
        for line, cells in self.sheet.records(self._separator):
            if line < self.header_line or cells == self._header:
                continue
            if _is_comment(cells):
                comments.append(line)
                continue
            if self._rest is not None:
                cells[self._rest :] = [self._separator.join(cells[self._rest :]).strip(self._separator)]
            # A note under an empty heading is harmless, but an unquoted separator has shifted the row's values.
            beyond = "".join(cells[self._width :]).strip()
            if beyond and self.sheet.name is None and len(cells) != len(self._header or ()):
                raise self.sheet.error(line, f"{len(cells)} values for {self._width} columns.")
            if beyond or (blank and any(cells[index].strip() for index in blank if index < len(cells))):
                unheaded.append(line)
            yield Row(self, line, cells)

    @property
    def preamble(self) -> list[Record]:
        """The lines above the header."""
        return list(takewhile(lambda record: record[0] < self.header_line, self.sheet.records(self._separator)))

    def error(self, problem: str) -> InputError:
        """For a fault of the header, or of the whole table."""
        return self.sheet.error(self.header_line, problem)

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
            raise self.error("there are no labelled rows.")
        return values

    @cached_property
    def decimal_mark(self) -> str | None:
        """What the file's unambiguous numbers use. Without any, a point, unless the separator hints at a comma."""
        if self.sheet.name is not None:
            return "."
        numbers = (re.fullmatch(r"-?\d+([.,])\d+", cell.strip()) for row in self for cell in row.cells)
        marks = (number[1] for number in numbers if number and not GROUPED.fullmatch(number[0]))
        return next(marks, None if self._separator == ";" else ".")

    def _name(self, heading: str) -> str:
        key = _SECONDS_SUFFIX.sub("", _key(heading))
        return self._aliases.get(key, key)

    def _names(self, headings: list[str]) -> list[str]:
        """Of several headings for one column, its own name wins, and then its first alias. The rest keep theirs."""
        keys, names = [_SECONDS_SUFFIX.sub("", _key(each)) for each in headings], list(map(self._name, headings))
        order = {alias: rank for rank, alias in enumerate(self._aliases, 1)}
        ranks = [0 if key == name else order[key] for key, name in zip(keys, names, strict=True)]
        best = {name: rank for rank, name in sorted(zip(ranks, names, strict=True), reverse=True)}
        return [name if best[name] == rank else key for key, name, rank in zip(keys, names, ranks, strict=True)]

    def _locate(self, sheets: list[Sheet], required: Sequence[str], header: bool) -> tuple[Sheet, str, int, list[str]]:
        nearest: tuple[int, Sheet, int, list[str]] = (0, sheets[0], 1, list(required))
        for sheet, separator in product(sheets, SEPARATORS if header else SEPARATORS.replace(" ", ": ")):
            for line, cells in islice(sheet.records(separator), TITLE_LINES):
                if header:
                    names = {self._name(cell) for cell in cells}
                    missing = [name for name in required if name not in names]
                else:
                    numbered = any(NUMBER.fullmatch(cell.strip()) for cell in cells)
                    missing = list(required[len(cells) :] if numbered else required)
                if not missing:
                    return sheet, separator, line, cells
                nearest = max(nearest, (len(required) - len(missing), sheet, line, missing), key=lambda found: found[0])
        _, sheet, line, missing = nearest
        if header:
            raise MissingColumnError(str(sheet.error(line, f"the header has no column for {', '.join(missing)}.")))
        raise sheet.error(line, f"expected rows of {len(required)} values that start with a number.")
