"""What a question or a query gets back."""

from pydantic import BaseModel

from perception.evidence import Interval
from skills.outcome import CaseInterval, Choice, GroupRow, Row, Status, Value
from skills.types import Unit


class Answer(BaseModel):
    """An answer with the intervals that support it. `value` and `unit` are null unless it is `answered`."""

    answer: str
    status: Status
    value: Value | None = None
    unit: Unit | None = None
    bounds: tuple[int | float, int | float] | None = None
    """For a number or a time, the range that the gaps in the evidence leave."""
    citations: list[CaseInterval | Interval] = []
    """In an answer across cases, each has its `case_id`."""
    query: str | None = None
    """The expression that was evaluated."""
    choices: list[Choice] = []
    """For `unclear`, the readings to choose from."""
    table: list[Row] | None = None
    """In an answer across cases, a row for each case."""
    groups: list[GroupRow] | None = None
    """If its query groups the cases, a row for each group."""
    case_id: str
    conversation_id: str
    trace_id: str
