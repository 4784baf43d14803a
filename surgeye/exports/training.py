"""Corrections as a dataset that `surgeye train` reads: a CSV of intervals, and the footage that it is about."""

import json
import shutil
import tempfile
from typing import IO
from zipfile import ZipFile

from memory_store.corrections import Corrections
from perception.errors import InputError
from perception.spans import Spans
from surgeye.exports.footage import Footage
from surgeye.exports.tables import spreadsheet
from surgeye.exports.watch import Watch
from surgeye.service import Service


def write_corrections(service: Service, case_id: str, file: IO[bytes], watch: Watch) -> None:
    """A zip whose files are named after the case, so that many cases can be unpacked into one folder."""
    case, timeline = service.case(case_id), service.timeline(case_id)
    claims = [claim for correction in Corrections(service.store, case.id).list() for claim in correction.claims]
    if not claims:
        raise InputError("This case has no corrections.")
    footage = Footage(service, case.id, 0.0, case.duration, watch) if case.parts else None
    hidden = footage.hidden if footage else Spans()
    claims.sort(key=lambda claim: (claim.start, claim.task, claim.label))
    rows = (
        (case.id, claim.task, claim.label, start, end, int(claim.present))
        for claim in claims
        for start, end in Spans.of(claim.start, claim.end) - hidden  # A label on a blanked frame would mislead.
    )
    with ZipFile(file, "w") as archive:
        archive.writestr(f"{case.id}.csv", spreadsheet(("video", "task", "label", "start", "end", "present"), rows))
        if procedure := timeline.procedure.name:
            archive.writestr("dataset.toml", f"procedure = {json.dumps(procedure, ensure_ascii=False)}\n")
        if footage:
            with tempfile.TemporaryFile() as video:  # An MP4 is written with seeks, which a zip does not allow.
                footage.write(video)
                video.seek(0)
                with archive.open(f"videos/{case.id}.mp4", "w", force_zip64=True) as target:
                    shutil.copyfileobj(video, target, 2**20)
