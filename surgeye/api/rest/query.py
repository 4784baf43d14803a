"""Queries, which need no language model."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field, Strict

from agent.answer import Answer
from agent.inquiry import MAX_CONVERSATION_ID
from skills.check import MAX_LENGTH
from surgeye.api.common import QUESTIONS, Wired
from surgeye.api.departures import Abandoned
from surgeye.api.rest.question import Now

router = APIRouter(tags=["chat"])


class CaseQuery(BaseModel):
    case_id: str
    query: str = Field(max_length=MAX_LENGTH, examples=["duration(hook)"])
    conversation_id: str | None = Field(None, max_length=MAX_CONVERSATION_ID)
    at: Annotated[Now, Strict()] | None = None


@router.post("/v1/query")
def run_query(asked: CaseQuery, service: Wired, abandoned: Abandoned) -> Answer:
    """Evaluate an expression, such as an Answer's `query` or one of its `choices`. A type error is a 422."""
    with QUESTIONS.take():
        return service.query(
            asked.case_id, asked.query, conversation_id=asked.conversation_id, at=asked.at, abandoned=abandoned
        )
