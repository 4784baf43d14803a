"""Telling the kinds of table from each other, and what their readers share."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.paths import chain, title
from perception.datasets.plain.tasks import KNOWN_TASKS, task_name
from perception.datasets.row import Row
from perception.datasets.sheets import WORKBOOK_SUFFIXES, Sheet, read_sheets
from perception.datasets.table import MissingColumnError, Table
from perception.errors import InputError

TABLE_SUFFIXES = frozenset({".csv", ".tsv", *WORKBOOK_SUFFIXES})

_TIMES = {
    "start": "start start_time starttime time_start begin from onset beginn anfang von début inicio inizio",
    "end": "end end_time endtime time_end stop stop_time finish to until ende bis fin",
    "duration": "duration length dauer durée duración",
    "time": "time timestamp second seconds zeit temps tiempo",
}
_UNITS = "in_seconds in_s hh_mm_ss h_mm_ss mm_ss m_ss min_sec hh_mm h_mm ms msec milliseconds min mins minutes".split()
ALIASES = {
    **dict.fromkeys("video_id video_name video_file vidéo vídeo case case_id case_no case_number".split(), "video"),
    **dict.fromkeys("recording operation op fall patient patient_id".split(), "video"),
    **dict.fromkeys("image_path image_name picture file file_name filename path".split(), "image"),
    **dict.fromkeys("frame_id frame_number frame_index frame_no frame_idx".split(), "frame"),
    **{name: column for column, names in _TIMES.items() for name in names.split()},
    **{f"{name}_{unit}": key for key, names in _TIMES.items() for name, unit in product(names.split(), _UNITS)},
    **dict.fromkeys("start_frame frame_start first_frame start_frames".split(), "start"),
    **dict.fromkeys("end_frame frame_end last_frame stop_frame end_frames".split(), "end"),
}
"""Where several columns could mean one thing, the first spelling here does."""
BORIS_ALIASES = {"behaviour": "behavior", "behavior_type": "status"}
_SHAPES = (("start", "end"), ("start",), ("end",), ("task",), ("image",), ("time",), ("frame",))
_KNOWN = frozenset({"video", "task", "label", *_TIMES, "image", "frame"})
_MINUTES_SECONDS = re.compile(r"(?<!h)_(mm?_ss|min_sec)$")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe:?|gesamt:?", re.I)
_UNNAMED_SHEET = re.compile(r"(sheet|tabelle|feuil|feuille|hoja|foglio|blad|planilha|table) ?\d*", re.I)


@dataclass(frozen=True, slots=True)
class LabelTable:
    table: Table
    videos: tuple[str, ...]
    """What its sheet or file is named after, for rows that name no video."""
    name: str
    """For notes."""

    def rows(self, folder: LabelFolder) -> Iterator[Row]:
        """Without totals. A row that leaves its video or task empty, as a merged cell does, has the one above."""
        above: dict[int, str] = {}
        filled = [self.table.columns[name] for name in ("video", "task") if name in self.table.columns]
        for row in self.table:
            if _TOTAL.fullmatch(next(cell.strip() for cell in row.cells if cell.strip())):
                self.skip(folder, row, "they are totals")
                continue
            row.cells += [""] * (max(filled, default=0) + 1 - len(row.cells))
            for index in filled:
                if row.cells[index].strip():
                    above[index] = row.cells[index]
                elif index in above:
                    row.cells[index] = above[index]
                    folder.notes.add("An empty video or task is the one above it, in {}.", self.name)
            yield row
        lines = (*(line for line, _ in self.table.preamble), *self.table.comments)
        folder.notes.add(f"Skipped titles and comments in {self.name}: lines {{}}.", *lines)
        folder.notes.add(f"Skipped cells without a heading in {self.name}: lines {{}}.", *self.table.unheaded)

    def skip(self, folder: LabelFolder, row: Row, why: str) -> None:
        folder.notes.add(f"Skipped rows of {self.name}, as {why}: lines {{}}.", row.line)

    def skip_columns(self, folder: LabelFolder, read: set[str]) -> None:
        rest = (heading for column, heading in self.table.headings.items() if column not in read)
        folder.notes.add(f"Skipped columns of {self.name}: {{}}.", *(each for each in rest if not folder.skips(each)))

    def refuse(self, folder: LabelFolder, problem: str) -> None:
        """A folder may hold other tables than labels, such as a list of cases."""
        if _must_hold_labels(folder, self.table.path):
            raise self.table.error(problem)
        folder.notes.add(f"Skipped {self.name}: {problem}")


def tables_in(folder: LabelFolder, path: Path) -> Iterator[tuple[str, LabelTable]]:
    """The format and table of each sheet that looks like labels."""
    try:
        sheets = read_sheets(path)
    except InputError:
        if _must_hold_labels(folder, path) or path.suffix.lower() in WORKBOOK_SUFFIXES:
            raise
        return
    found = []
    for sheet in sheets:
        if sheet.name and folder.skips(sheet.name):
            continue
        if not sheet.hidden and (recognised := _recognise(sheet)):
            found.append(recognised)
        elif sheet.name:
            folder.notes.add(f"Skipped sheets of {path.name} that are hidden or hold no labels: {{}}.", sheet.name)
    if not found and _must_hold_labels(folder, path):
        raise sheets[0].error(1, "the header has no column for start and end, or for time, frame or image.")
    for kind, table in found:
        sheet, names = table.sheet, [title(path.stem), path.stem]
        if sheet.name and not _UNNAMED_SHEET.fullmatch(sheet.name) and title(sheet.name):
            names = [title(sheet.name), sheet.name] if len(found) > 1 or not names[0] else [*names, sheet.name]
        if not names[0]:
            names = list(chain(folder.relative(path.parent))[-1:])
        name = f"{folder.relative(path)}{f' sheet {sheet.name}' if len(sheets) > 1 else ''}"
        yield kind, LabelTable(table, tuple(names), name)


def _must_hold_labels(folder: LabelFolder, path: Path) -> bool:
    return bool(folder.file) or path.stem.lower() in ("labels", "frames", "intervals")


def _recognise(sheet: Sheet) -> tuple[str, Table] | None:
    with suppress(MissingColumnError):
        return "boris", Table(sheet.path, ["behavior", "status"], aliases=BORIS_ALIASES, sheet=sheet)
    tables, faults = [], []
    for required in _SHAPES:
        try:
            tables.append(Table(sheet.path, required, aliases=ALIASES, sheet=sheet))
        except MissingColumnError:
            continue
        except InputError as error:
            faults.append(error)  # It may be a row that was mistaken for the header.
    if faults and not tables:
        raise faults[0]
    if not tables:
        return None
    # A line above the header, such as `File: op1.mp4`, can also start with a column's name.
    table = max(tables, key=lambda each: sum(name in _KNOWN or task_name(name) in KNOWN_TASKS for name in each.columns))
    return "frames" if {"start", "end", "task"}.isdisjoint(table.columns) else "intervals", table


def counts_frames(table: Table, column: str) -> bool:
    return "frame" in table.headings[column].lower()


def seconds(row: Row, table: Table, column: str) -> float:
    """A time in the unit that its heading gives."""
    heading, text = "_".join(re.findall(r"[^\W_]+", table.headings[column].lower())), row.text(column)
    if ":" in text:
        return row.seconds(column) * (60 if heading.endswith("h_mm") and re.fullmatch(r"\d+:\d+", text) else 1)
    if re.search(r"_(ms|msec|milliseconds)$", heading):
        return row.number(column) / 1000
    if re.search(r"_(min|mins|minutes)$", heading):
        return round(row.number(column) * 60, 6)
    if _MINUTES_SECONDS.search(heading) and (dotted := re.fullmatch(r"(\d+)(?:[.,]([0-5]\d?))?", text)):
        return int(dotted[1]) * 60 + int((dotted[2] or "").ljust(2, "0"))
    return row.seconds(column)
