"""BORIS's exported events: a row for each start and stop, or aggregated into a row for each episode."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from perception.datasets.label_files import entry
from perception.datasets.names import name_key
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.readers.tables import LabelTable
from perception.datasets.plain.statements import Interval
from perception.datasets.plain.tasks import KNOWN_TASKS, task_name
from perception.datasets.row import GROUPED, Row

_MEDIA_COLUMNS = ("media_file_name", "media_file_path", "media_file")
_READ = frozenset(
    "observation_id time_offset subject behavior behavioral_category status time start stop duration source fps "
    "observation_date observation_type observation_duration total_length total_duration media_duration "
    "image_index image_file_path image_index_start image_index_stop image_file_path_start image_file_path_stop".split()
)
"""With those that only describe the recording."""


def read(folder: LabelFolder, files: list[tuple[Path, LabelTable]]) -> Iterator[Interval]:
    for _, source in files:
        table = source.table
        if not {"time", "start"} & table.columns.keys():
            raise table.error("the header has no column for Time or Start (s).")
        # Before version 8, a table of one observation has these above its header.
        above = {cells[0].strip().lower(): cells[1].strip() for _, cells in table.preamble if len(cells) > 1}
        observations: dict[str, list[Row]] = defaultdict(list)
        for row in table:
            observations[name_key(row.get("observation_id"))].append(row)
        modifiers = [column for column in table.columns if column.startswith("modifier")]
        filled = {
            column for rows in observations.values() for row in rows for column in table.columns if row.get(column)
        }
        source.skip_columns(folder, {*_READ, *_MEDIA_COLUMNS, *modifiers, *(table.columns.keys() - filled)})
        for rows in observations.values():
            name = rows[0].get("observation_id") or above.get("observation id", "")
            with entry(table.path, "time offset"):
                offset = float((rows[0].get("time_offset") or above.get("time offset (s)") or "0").replace(",", "."))
            if offset:
                folder.notes.add("Times count from the first frame, without BORIS's time offset: {}.", name)
            yield from _episodes(folder, rows, _videos(name, rows) or source.videos, modifiers, offset)


def _videos(observation: str, rows: list[Row]) -> tuple[str, ...]:
    """Its recording's name. The times of an observation of several files run on through them, so it keeps its own."""
    media = {path for row in rows for column in _MEDIA_COLUMNS if (path := row.get(column))}
    sole = len(media) == 1 and not re.search("[;|]", f"{min(media)} {rows[0].get('source')}")
    return tuple(filter(None, (min(media) if sole else "", observation)))


def _episodes(
    folder: LabelFolder, rows: list[Row], videos: tuple[str, ...], modifiers: list[str], offset: float
) -> Iterator[Interval]:
    started: dict[tuple[str, str, str], Interval] = {}
    for row in rows:
        behaviour, group = row.text("behavior"), row.get("behavioral_category")
        chosen = [text for column in modifiers if (text := row.get(column)) and text.lower() != "none"]
        if chosen and task_name(behaviour) in KNOWN_TASKS:
            behaviour, group = chosen.pop(0), behaviour
        folder.notes.add("Skipped the modifiers {}.", *chosen)
        with row.blamed():
            task, label = folder.classify(behaviour, group)
        if folder.skips(label):
            continue
        status, key = row.label("status").upper(), (row.get("subject"), task, label)
        time = round(_seconds(row, "start" if "start" in row.table.columns else "time") - offset, 6)
        where = row.table.sheet.where(row.line)
        interval = Interval(
            file=row.table.sheet.path, where=where, videos=videos, task=task, label=label, start=time, end=None
        )
        if status == "STATE":
            interval.end = round(_seconds(row, "stop") - offset, 6)
            yield interval
        elif status == "POINT":
            yield interval
        elif status == "START":
            if started.setdefault(key, interval) is not interval:
                raise row.error(f"{label} starts again, but has not stopped since {started[key].where}.")
        elif status == "STOP" and key in started:
            started[key].end = time
            yield started.pop(key)
        elif status == "STOP":
            raise row.error(f"{label} stops without having started.")
        else:
            raise row.error(f"the behaviour's type is {status!r}, not START, STOP, POINT or STATE.")
    for interval in started.values():
        raise interval.error(f"{interval.label} starts and never stops. BORIS's 'Fix unpaired events' closes it.")


def _seconds(row: Row, column: str) -> float:
    """BORIS writes three decimals and no thousands separators, so `5.000` is not ambiguous here."""
    text = row.text(column)
    return float(text.replace(",", ".")) if GROUPED.fullmatch(text) else row.seconds(column)
