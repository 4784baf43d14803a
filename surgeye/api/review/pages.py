"""The page itself. Each of its addresses gets the same document, whose script draws the view."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles

from surgeye.api.common import Wired

WEB = Path(__file__).parents[2] / "web"

router = APIRouter(include_in_schema=False)


class Assets(StaticFiles):
    """Browsers may keep these, but ask each time whether they have changed."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


@router.get("/")
@router.get("/cases/{id}")
@router.get("/compare")
@router.get("/traces")
@router.get("/traces/{id}")
def page() -> FileResponse:
    return FileResponse(WEB / "index.html")


@router.get("/session")
def session(service: Wired) -> dict[str, bool]:
    return {"signed_in": bool(service.settings.api_keys)}
