"""The timeline as CSV, JSON and WebVTT chapters."""

import csv
import html
import io
from collections.abc import Iterable, Sequence
from typing import IO

from pydantic_core import to_json

from memory_store.corrections import corrections_of
from memory_store.timeline import STAGES
from perception.errors import InputError
from surgeye.exports.lanes import name, rivals, task_views, unsure_between
from surgeye.exports.provenance import provenance
from surgeye.service import Service

JSON_VERSION = 1


def write_csv(service: Service, case_id: str, file: IO[bytes]) -> None:
    case, intervals = service.case(case_id), service.timeline(case_id).intervals()
    made = str(provenance(service.store, case_id))
    rows = ((case.name, i.task, i.label, i.start, i.end, i.end - i.start, i.source, made) for i in intervals)
    file.write(spreadsheet(("case", "task", "label", "start", "end", "duration", "source", "provenance"), rows))


def write_unsure(service: Service, case_id: str, file: IO[bytes]) -> None:
    """A file of its own and no `label` column, so that no program, training included, takes these for findings."""
    case, made = service.case(case_id), str(provenance(service.store, case_id))
    spans = sorted(
        (start, task.task, lane.label, end, "" if score is None else score)
        for task in task_views(service.timeline(case_id))
        for lane in task.lanes
        for start, end, score in lane.unsure
    )
    rows = ((case.name, task, label, start, end, end - start, score, made) for start, task, label, end, score in spans)
    file.write(spreadsheet(("case", "task", "candidate", "start", "end", "duration", "score", "provenance"), rows))


def write_json(service: Service, case_id: str, file: IO[bytes]) -> None:
    timeline = service.timeline(case_id)
    content = {
        "version": JSON_VERSION,
        "case": service.case(case_id),
        "labels": timeline.labels,
        "withheld": timeline.why_withheld,
        "intervals": timeline.intervals(),
        "unsure": timeline.intervals(unsure=True),
        "coverage": timeline.coverage(),
        "corrections": corrections_of(timeline),
        "notes": service.store.notes.list(case_id),
        "provenance": provenance(service.store, case_id),
    }
    file.write(to_json(content, indent=1))


def write_chapters(service: Service, case_id: str, file: IO[bytes]) -> None:
    """Unsure time is a chapter too, or a player would run the chapter before it on."""
    timeline = service.timeline(case_id)
    for lanes in map(timeline.lanes, STAGES):
        chapters = [(*run, name(lane.label)) for lane in lanes for run in lane.present]
        chapters += [(start, end, unsure_between(labels)) for start, end, labels in rivals(lanes)]
        if chapters:
            break
    else:
        raise InputError(f"This case has no phases or steps to make chapters of. {timeline.why_withheld or ''}".strip())
    cues = (
        f"{number}\n{_timestamp(start)} --> {_timestamp(end)}\n{html.escape(' '.join(title.split()), False)}\n"
        for number, (start, end, title) in enumerate(sorted(chapters), 1)
    )
    file.write("\n".join(["WEBVTT\n", *cues, f"NOTE {provenance(service.store, case_id)}\n"]).encode())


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
