"""What `surgeye speed` reports."""

import resource
import sys

from pydantic import BaseModel


class Measure(BaseModel):
    name: str
    what: str
    value: float
    unit: str


class Report(BaseModel):
    pack: str
    hardware: str
    measures: list[Measure]


def peak_memory(name: str, what: str) -> Measure:
    """The most that this process has had resident so far."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measure(name=name, what=what, value=round(peak / 1e9, 2), unit="GB")
