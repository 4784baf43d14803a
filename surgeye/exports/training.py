"""Corrections as a dataset that `surgeye train` reads: a CSV of intervals, and the footage that it is about."""

import json
import shutil
import tempfile
from typing import IO
from zipfile import ZipFile

from memory_store.corrections import Corrections
from perception.errors import InputError
from surgeye.exports.playable import browser_format, write_copy
from surgeye.exports.tables import spreadsheet
from surgeye.service import Service


def write_corrections(service: Service, case_id: str, file: IO[bytes]) -> None:
    """A zip whose files are named after the case, so that many cases can be unpacked into one folder."""
    case, timeline = service.case(case_id), service.timeline(case_id)
    claims = [claim for correction in Corrections(service.store, case.id).list() for claim in correction.claims]
    if not claims:
        raise InputError("This case has no corrections.")
    claims.sort(key=lambda claim: (claim.start, claim.task, claim.label))
    rows = ((case.id, c.task, c.label, c.start, c.end, int(c.present)) for c in claims)
    with ZipFile(file, "w") as archive:
        archive.writestr(f"{case.id}.csv", spreadsheet(("video", "task", "label", "start", "end", "present"), rows))
        if procedure := case.procedure or next(filter(None, (source.procedure for source in timeline.sources)), None):
            archive.writestr("dataset.toml", f"procedure = {json.dumps(procedure, ensure_ascii=False)}\n")
        if not case.parts:
            return
        kind = browser_format(service.store.media, case)
        with service.store.media.open(case.parts[0]) if kind else tempfile.TemporaryFile() as footage:
            if not kind:  # The layout wants one video for each name.
                write_copy(service.recording(case.id), footage)
                footage.seek(0)
            with archive.open(f"videos/{case.id}.{kind or 'mp4'}", "w", force_zip64=True) as target:
                shutil.copyfileobj(footage, target, 2**20)
