"""Downloads of a case."""

import json
from functools import partial
from typing import IO

from fastapi import APIRouter
from fastapi.responses import Response

from surgeye.api.common import Slots, Wired
from surgeye.api.departures import Abandoned
from surgeye.api.replies import binary, download
from surgeye.api.review.evidence import Seconds
from surgeye.exports import FORMATS, FormatName
from surgeye.exports.clip import clip_name, write_clip

router = APIRouter(prefix="/v1/cases/{case_id}", tags=["exports"])

_EXPORTS = Slots(8, "exports")


@router.get("/export/{format}", **binary(*(each.media_type for each in FORMATS.values())))
def export_case(case_id: str, format: FormatName, service: Wired, abandoned: Abandoned) -> Response:
    """The evidence as it stands, corrections included."""
    chosen, case = FORMATS[format], service.case(case_id)
    with _EXPORTS.take():
        write = partial(chosen.write, service, case.id, abandoned=abandoned)
        return download(write, chosen.file_name(case.id), chosen.media_type, inline=format == "report")


@router.get("/clip", **binary("video/mp4"))
def export_clip(
    case_id: str, start: Seconds, end: Seconds, service: Wired, abandoned: Abandoned, overlays: bool = False
) -> Response:
    """A span without sound or metadata, with out-of-body frames blanked. This is not certified de-identification.

    The header `Surgeye-Notes` is a JSON list of sentences, which say what was cut off or blanked.
    """
    case, notes = service.case(case_id), list[str]()

    def write(file: IO[bytes]) -> None:
        notes.extend(write_clip(service, case.id, file, start, end, overlays=overlays, abandoned=abandoned))

    with _EXPORTS.take():
        response = download(write, clip_name(case, start, end), "video/mp4")
    response.headers["Surgeye-Notes"] = json.dumps(notes)
    return response
