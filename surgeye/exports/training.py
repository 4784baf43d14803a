"""Corrections as a dataset that `surgeye train` reads: a CSV of intervals, and the footage that it is about."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO
from zipfile import ZipFile

from memory_store.timeline import Timeline
from perception.errors import InputError
from perception.spans import Spans
from surgeye.exports.footage import Footage
from surgeye.exports.provenance import provenance
from surgeye.exports.tables import spreadsheet
from surgeye.exports.watch import Watch
from surgeye.service import Service


def write_corrections(service: Service, case_id: str, file: IO[bytes], watch: Watch) -> None:
    """A zip whose files are named after the case, so that many cases can be unpacked into one folder."""
    case, timeline = service.case(case_id), service.timeline(case_id)
    if not any(source.kind == "correction" for source in timeline.sources):
        raise InputError("This case has no corrections.")
    footage = Footage(service, case.id, 0.0, case.duration, watch) if case.parts else None
    hidden = footage.hidden if footage else Spans()
    rows = [
        (case.id, task, label, start, end, int(present))
        for task, label, present, spans in _taught(timeline)
        for start, end in spans - hidden  # A label on a blanked frame would mislead.
    ]
    rows.sort(key=lambda row: (row[3], row))
    with ZipFile(file, "w") as archive:
        archive.writestr(f"{case.id}.csv", spreadsheet(("video", "task", "label", "start", "end", "present"), rows))
        archive.writestr(f"{case.id}.provenance.json", provenance(service.store, case.id).model_dump_json())
        if procedure := timeline.procedure.name:
            archive.writestr("dataset.toml", f"procedure = {json.dumps(procedure, ensure_ascii=False)}\n")
        if footage:
            with tempfile.TemporaryFile() as video:  # An MP4 is written with seeks, which a zip does not allow.
                footage.write(video)
                video.seek(0)
                with archive.open(f"videos/{case.id}.mp4", "w", force_zip64=True) as target:
                    shutil.copyfileobj(video, target, 2**20)


def _taught(timeline: Timeline) -> Iterator[tuple[str, str, bool, Spans]]:
    """Where reviewers say that each label is present, and where absent. A rejected instrument's actions are absent."""
    for lane in (lane for task in timeline.labels for lane in timeline.lanes(task)):
        yield lane.task, lane.label, True, lane.reviewed & lane.present
        yield lane.task, lane.label, False, (lane.reviewed | (lane.edited & lane.seen)) - lane.present
