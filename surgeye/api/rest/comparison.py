"""The comparison model's answer, beside SurgEye's. Nothing verifies it, and it is not stored."""

import logging
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from agent.answer import Answer
from bench.vlm.data.prompts import context
from bench.vlm.frames import shown, spread
from bench.vlm.models import VisionModel, open_model
from perception.errors import SurgEyeError
from surgeye.api.common import Wired
from surgeye.api.rest.question import Question
from surgeye.service import Service
from surgeye.settings import Settings

router = APIRouter(tags=["chat"])
_log = logging.getLogger(__name__)
_open_once = lru_cache(maxsize=1)(open_model)


class ComparisonModel(BaseModel):
    model: str | None


class Comparison(ComparisonModel):
    """Either an answer or an error."""

    answer: str | None = None
    error: str | None = None
    backed_by_evidence: Literal[False] = False


class ComparedAnswer(Answer):
    comparison: Comparison | None = Field(None, exclude_if=lambda comparison: comparison is None)


@router.get("/v1/comparison")
def comparison_model(service: Wired) -> ComparisonModel:
    """The vision-language model that also answers when a question has `compare`, or null if there is none."""
    with suppress(SurgEyeError):
        return ComparisonModel(model=_model(service.settings).name)
    return ComparisonModel(model=None)


def compared(service: Service, asked: Question, answer: Answer) -> ComparedAnswer:
    """The answer, with a comparison if one was asked for. A failure there becomes the comparison's `error`."""
    return ComparedAnswer(
        **dict(answer), comparison=_compare(service, asked, answer.case_id) if asked.compare else None
    )


def _compare(service: Service, asked: Question, case_id: str) -> Comparison:
    name = service.settings.vlm_model
    try:
        model = _model(service.settings)
        name = model.name
        recording, count = service.recording(case_id), service.settings.vlm_frames
        # Like SurgEye, it sees nothing after the question's "now".
        moments = (
            spread(0, recording.duration, count) if asked.at is None else [*spread(0, asked.at, count - 1), asked.at]
        )
        reply = model.reply([*shown(recording, moments), context(service.case(case_id).procedure) + asked.question])
    except SurgEyeError as error:
        return Comparison(model=name, error=str(error))
    except Exception:
        _log.exception("The comparison model failed")
        return Comparison(model=name, error="The comparison model failed. The server's log has the cause.")
    return Comparison(model=reply.model, answer=reply.text)


def _model(settings: Settings) -> VisionModel:
    return _open_once(settings.vlm_url, settings.vlm_model, settings.vlm_api_key, settings.vlm_max_tokens)
