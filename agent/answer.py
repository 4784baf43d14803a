"""What a question or a query gets back."""

from pydantic import BaseModel

from perception.evidence import Interval
from skills.outcome import Choice, Status, Value
from skills.types import Unit


class Answer(BaseModel):
    """An answer with the intervals that support it. `value` and `unit` are null unless it is `answered`."""

    answer: str
    status: Status
    value: Value | None = None
    unit: Unit | None = None
    bounds: tuple[int | float, int | float] | None = None
    """For a number or a time, the range that the gaps in the evidence leave."""
    citations: list[Interval] = []
    query: str | None = None
    """The expression that was evaluated."""
    choices: list[Choice] = []
    """For `unclear`, the readings to choose from."""
    case_id: str
    conversation_id: str
    trace_id: str
