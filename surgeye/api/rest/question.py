"""A question as a request states it."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, Strict, StrictBool

from agent.inquiry import MAX_CONVERSATION_ID, MAX_QUESTION

Now = Annotated[float, Field(ge=0, allow_inf_nan=False, description="The question's now, in seconds.")]


class Question(BaseModel):
    question: str = Field(max_length=MAX_QUESTION, pattern=r"\S")
    conversation_id: str | None = Field(None, max_length=MAX_CONVERSATION_ID)
    at: Annotated[Now, Strict()] | None = None  # Or `false` would cut the timeline at its start.
    compare: StrictBool = Field(False, description="Also ask the comparison model, whose answer no evidence backs.")

    @property
    def context(self) -> dict[str, Any]:
        return {"conversation_id": self.conversation_id, "at": self.at}


class CaseQuestion(Question):
    case_id: str
