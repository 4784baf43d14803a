"""What a question gets back."""

from pydantic import BaseModel

from perception.evidence import Interval
from skills.observation import Status, Unit, Value


class Answer(BaseModel):
    """An answer with the intervals that support it. `value` and `unit` are null unless it is `answered`."""

    answer: str
    status: Status
    value: Value | None = None
    unit: Unit | None = None
    citations: list[Interval] = []
    case_id: str
    conversation_id: str
    trace_id: str
