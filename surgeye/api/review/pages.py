"""The page itself. Each of its addresses gets the same document, whose script draws the view."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles

from surgeye.api.common import Wired
from surgeye.api.errors import problem, wants_page
from surgeye.api.signin import SIGN_IN

WEB = Path(__file__).parents[2] / "web"

router = APIRouter(include_in_schema=False)


class Assets(StaticFiles):
    """Browsers may keep these, but ask each time whether they have changed."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


@router.get("/")
@router.get("/cases")
@router.get("/cases/{id}")
@router.get("/cases/{id}/operative-note")
@router.get("/compare")
@router.get("/live")
@router.get("/reel")
@router.get("/traces")
@router.get("/traces/{id}")
def page() -> FileResponse:
    return FileResponse(WEB / "index.html")


async def missing(request: Request, error: Any) -> Response:
    """An address that no route has. Under /v1 it is JSON for all, as some HTTP libraries ask for HTML too."""
    if wants_page(request) and not request.url.path.startswith("/v1/"):
        return FileResponse(WEB / "index.html", 404)
    return problem(404, error.detail)


@router.get(SIGN_IN)
def no_sign_in() -> RedirectResponse:
    """Reached only on a server that needs no key."""
    return RedirectResponse("/", 303)


@router.get("/session")
def session(service: Wired) -> dict[str, bool]:
    """Every open page asks this now and then. It fails while the database is down."""
    waiting = service.store.cases.counts()["queued"]
    stalled = waiting > 0 and not service.settings.analyses and not service.jobs.roster.alive()
    return {"signed_in": bool(service.settings.api_keys), "stalled": stalled}
