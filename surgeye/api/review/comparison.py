"""Whether the page can offer a vision-language model's answer beside SurgEye's."""

from fastapi import APIRouter
from pydantic import BaseModel

from surgeye.api.common import Wired

router = APIRouter(tags=["chat"])


class ComparisonModel(BaseModel):
    model: str | None


@router.get("/v1/comparison")
def get_comparison(service: Wired) -> ComparisonModel:
    """The comparison model's name, or null if none is configured."""
    return ComparisonModel(model=service.settings.vlm_model if service.settings.vlm_url else None)
