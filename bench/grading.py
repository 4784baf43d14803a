"""When an answer is right. No model is a judge."""

from typing import Literal

from skills.outcome import Value

AnswerType = Literal["seconds", "percent", "count", "boolean", "label", "labels", "sequence", "unavailable"]

TOLERANCES: dict[AnswerType, float] = {"seconds": 2, "percent": 1, "count": 0}


def is_right(
    type_: AnswerType, expected: Value | None, status: str, value: Value | None, tolerance: float | None = None
) -> bool:
    if type_ == "unavailable":
        return status == "unavailable"
    if status != "answered" or isinstance(value, bool) != (type_ == "boolean"):
        return False
    if type_ in TOLERANCES:
        allowed = TOLERANCES[type_] if tolerance is None else tolerance
        return isinstance(value, int | float) and isinstance(expected, int | float) and abs(value - expected) <= allowed
    if type_ == "labels":
        return isinstance(value, list) and isinstance(expected, list) and set(value) == set(expected)
    return value == expected
