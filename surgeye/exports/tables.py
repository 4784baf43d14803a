"""The timeline as CSV, JSON and WebVTT chapters."""

import csv
import html
import io
from collections.abc import Iterable, Sequence
from typing import IO

from pydantic_core import to_json

from memory_store.corrections import STAGES, Corrections
from perception.errors import InputError
from surgeye.exports.lanes import name
from surgeye.service import Service

JSON_VERSION = 1


def write_csv(service: Service, case_id: str, file: IO[bytes]) -> None:
    case, intervals = service.case(case_id), service.timeline(case_id).intervals()
    rows = ((case.name, i.task, i.label, i.start, i.end, i.end - i.start, i.source) for i in intervals)
    file.write(spreadsheet(("case", "task", "label", "start", "end", "duration", "source"), rows))


def write_json(service: Service, case_id: str, file: IO[bytes]) -> None:
    timeline = service.timeline(case_id)
    content = {
        "version": JSON_VERSION,
        "case": service.case(case_id),
        "labels": timeline.labels,
        "intervals": timeline.intervals(),
        "coverage": timeline.coverage(),
        "corrections": Corrections(service.store, case_id).list(),
    }
    file.write(to_json(content, indent=1))


def write_chapters(service: Service, case_id: str, file: IO[bytes]) -> None:
    timeline = service.timeline(case_id)
    for task in STAGES:
        if chapters := sorted((*run, lane.label) for lane in timeline.lanes(task) for run in lane.present):
            break
    else:
        raise InputError("This case has no phases or steps to make chapters of.")
    cues = (
        f"{number}\n{_timestamp(start)} --> {_timestamp(end)}\n{html.escape(' '.join(name(label).split()), False)}\n"
        for number, (start, end, label) in enumerate(chapters, 1)
    )
    file.write("\n".join(["WEBVTT\n", *cues]).encode())


def spreadsheet(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> bytes:
    """CSV whose text stays text. Excel reads UTF-8 only after a byte order mark."""
    text = io.StringIO()
    # Quoting keeps a cell whole where a spreadsheet splits on semicolons or tabs.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([header, *([_cell(value) for value in row] for row in rows)])
    return text.getvalue().encode("utf-8-sig")


def _cell(value: str | float) -> str | float:
    if not isinstance(value, str):
        return round(value, 3)
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r")) else value


def _timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
