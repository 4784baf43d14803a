"""A cohort table or learning curves as plain rows, and those as CSV, a workbook or a DataFrame."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import IO, Any, Literal

from memory_store.details import ISO_DATE
from memory_store.store import Store
from perception.errors import InputError
from skills.phrasing import spoken
from surgeye.cohort.curves import Curves
from surgeye.cohort.table import Cell, Cohort, Column
from surgeye.exports.provenance import provenance_by_case
from surgeye.exports.tables import spreadsheet

SheetFormat = Literal["csv", "xlsx"]
MEDIA_TYPES: dict[SheetFormat, str] = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_UNITS = {"seconds": " (s)", "percent": " (%)"}

Entry = str | float | bool | date | None


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[list[Entry]]

    def write(self, file: IO[bytes], format: SheetFormat) -> None:
        if format == "csv":
            file.write(spreadsheet([_plain(each) for each in self.header], ([*map(_plain, row)] for row in self.rows)))
        else:
            self._workbook().save(file)

    def save(self, path: Path) -> None:
        """As the kind of file that the path's suffix names."""
        format = next((format for format in MEDIA_TYPES if path.suffix.lower() == f".{format}"), None)
        if format is None:
            raise InputError(f"Name a .csv or an .xlsx file, unlike {path}.")
        self.write(content := io.BytesIO(), format)
        path.expanduser().write_bytes(content.getvalue())

    def frame(self) -> Any:
        import pandas

        rows = ([pandas.Timestamp(each) if isinstance(each, date) else each for each in row] for row in self.rows)
        return pandas.DataFrame(rows, columns=self.header)

    def _workbook(self) -> Any:
        from openpyxl import Workbook
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
        from openpyxl.styles import Font
        from openpyxl.utils import get_column_letter

        book = Workbook(write_only=True)
        page = book.create_sheet("Cases")
        page.freeze_panes = "B2"
        page.auto_filter.ref = f"A1:{get_column_letter(len(self.header))}{len(self.rows) + 1}"
        for index, heading in enumerate(self.header):
            longest = max([len(heading), *(len(str(row[index] or "")) for row in self.rows[:100])])
            page.column_dimensions[get_column_letter(index + 1)].width = min(longest + 4, 48)

        def text(value: str, font: Any = None) -> Any:
            cell = WriteOnlyCell(page, ILLEGAL_CHARACTERS_RE.sub("", value))
            cell.data_type = "s"  # Or "=1+1" would be a formula.
            if font:
                cell.font = font
            return cell

        page.append([text(heading, Font(bold=True)) for heading in self.header])
        for row in self.rows:
            page.append([text(value) if isinstance(value, str) else value for value in row])
        return book


def table_sheet(store: Store, table: Cohort) -> Sheet:
    """A measure's column holds only stated values. `notes` says why one is blank, so that no blank is taken for 0."""
    loose = [any(_is_range(row.cells[index]) for row in table.rows) for index in range(len(table.columns))]
    measures = [name for column, has in zip(table.columns, loose, strict=True) for name in _headings(column, has)]
    made = provenance_by_case(store, [row.case_id for row in table.rows])
    rows: list[list[Entry]] = []
    for row in table.rows:
        cells = list(zip(table.columns, row.cells, loose, strict=True))
        notes = " ".join(f"{column.title}: {cell.note}" for column, cell, _ in cells if cell.note)
        values = [each for _, cell, has in cells for each in (_value(cell), *(cell.bounds or (None, None)) * has)]
        details = (_dated(row.details.get(key)) for key in table.details)
        own = row.name, row.case_id, row.procedure, row.counted
        rows.append([*own, *details, *values, notes or None, str(made[row.case_id])])
    own_header, last = ["case", "case_id", "procedure", "counted"], ["notes", "provenance"]
    details_header = [f"{key} (detail)" if key in own_header + last else key for key in table.details]
    return Sheet([*own_header, *details_header, *measures, *last], rows)


def curves_sheet(store: Store, found: Curves) -> Sheet:
    points = [(curve.name, point) for curve in found.curves for point in curve.points]
    made = provenance_by_case(store, [point.case_id for _, point in points])
    is_loose = any(point.bounds and point.bounds[0] != point.bounds[1] for _, point in points)
    group = ["group_lower_quartile", "group_median", "group_upper_quartile"]
    header = ["case", "case_id", found.by or "curve", "case_number", "date", *_headings(found.measure, is_loose)]
    rows: list[list[Entry]] = [
        [
            *(point.name, point.case_id, name, point.number, _dated(point.date), point.value),
            *(point.bounds or (None, None)) * is_loose,
            *(point.cusum, *(found.quartiles or ()), str(made[point.case_id])),
        ]
        for name, point in points
    ]
    return Sheet([*header, "cusum", *group, "provenance"], rows)


def _headings(column: Column, with_bounds: bool) -> Sequence[str]:
    heading = column.title + _UNITS.get(column.unit or "", "")
    return [heading, f"{heading}, low", f"{heading}, high"] if with_bounds else [heading]


def _is_range(cell: Cell) -> bool:
    return cell.bounds is not None and cell.bounds[0] != cell.bounds[1]


def _value(cell: Cell) -> Entry:
    return "; ".join(map(spoken, cell.value)) if isinstance(cell.value, list) else cell.value


def _dated(value: str | float | None) -> Entry:
    with suppress(ValueError):
        return date.fromisoformat(value) if isinstance(value, str) and ISO_DATE.fullmatch(value) else value
    return value


def _plain(value: Entry) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else value.isoformat() if isinstance(value, date) else value
