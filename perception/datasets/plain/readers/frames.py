"""A table with a row for each frame, and a column for each label or task."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from perception.datasets.label_files import VIDEO_SUFFIXES
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.readers.columns import Columns
from perception.datasets.plain.readers.tables import LabelTable, seconds
from perception.datasets.plain.statements import Still, stated_path
from perception.datasets.row import NUMBER, Row
from perception.evidence import PHASE


def read(folder: LabelFolder, files: list[tuple[Path, LabelTable]]) -> Iterator[Still]:
    for _, source in files:
        rows = list(source.rows(folder))
        if not (columns := Columns(folder, source, rows)):
            source.refuse(folder, "no column holds labels, such as phase or event:bleeding.")
            continue
        source.skip_columns(folder, {"video", "image", "time", "frame", *columns.flags, *columns.lists})
        stills = []
        for row in rows:
            if labels := columns.labels(row):
                stills.append(still := _still(source, row))
                still.labels = labels
            else:
                source.skip(folder, row, "they have no label")
        if len(stills) > 1 and all(_starts_a_phase(*pair) for pair in pairwise(stills)):
            note = "Each row of {} labels only its own second. If the times start phases, head their column `start`."
            folder.notes.add(note, source.name)
        yield from stills


def _still(source: LabelTable, row: Row) -> Still:
    table = source.table
    still = Still(file=table.path, where=table.sheet.where(row.line), videos=source.videos)
    # Some tables give the picture's name as its frame.
    pictured = "frame" in table.columns and not NUMBER.match(row.get("frame")[-1:] or "0")
    if "image" in table.columns or pictured:
        with row.blamed():
            name = stated_path(row.text("frame" if pictured else "image"))
        if name.suffix.lower() in VIDEO_SUFFIXES:
            still.videos = (str(name),)
        else:
            still.name, still.videos, still.hint = name, (), next(iter(source.videos), "")
    if "video" in table.columns:
        still.videos = (row.text("video"),)
    if "time" in table.columns:
        still.time, still.typed = seconds(row, table, "time"), row.get("time")
    elif "frame" in table.columns and not pictured:
        still.frame = row.integer("frame")
    return still


def _starts_a_phase(before: Still, after: Still) -> bool:
    apart = before.time is not None and after.time is not None and abs(after.time - before.time) > 1
    return apart and not after.name and before.labels.get(PHASE) != after.labels.get(PHASE)
