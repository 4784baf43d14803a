"""Teaching reels."""

from functools import partial

from fastapi import APIRouter
from fastapi.responses import Response

from surgeye.api.common import QUESTIONS, Slots, Wired
from surgeye.api.departures import Abandoned
from surgeye.api.replies import binary, download
from surgeye.exports.reel import Reel, ReelOptions, plan_reel, reel_name, write_reel

router = APIRouter(prefix="/v1/reel", tags=["exports"])

_REELS = Slots(4, "reels")


@router.post("/plan")
def preview_reel(options: ReelOptions, service: Wired, abandoned: Abandoned) -> Reel:
    """What a reel would show of each case, or why it would leave the case out."""
    with QUESTIONS.take():
        return plan_reel(service, options, abandoned)


@router.post("", **binary("video/mp4"))
def export_reel(options: ReelOptions, service: Wired, abandoned: Abandoned) -> Response:
    """The video, blanked like a clip. The header `Surgeye-Left-Out` has the ids of the cases that it leaves out."""
    with _REELS.take():
        reel = plan_reel(service, options, abandoned)
        reply = download(partial(write_reel, service, reel, abandoned=abandoned), reel_name(), "video/mp4")
    reply.headers["Surgeye-Left-Out"] = ",".join(entry.case_id for entry in reel.left_out)
    return reply
