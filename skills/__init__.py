"""The query language: typed operators over the evidence of a case. An operator of your own needs these names."""

from skills.errors import UnavailableError
from skills.registry import operator
from skills.scope import Scope
from skills.types import Count, Duration, Moment, Number, Percent, Signal, Truth
from skills.view import CaseView

__all__ = [
    "CaseView",
    "Count",
    "Duration",
    "Moment",
    "Number",
    "Percent",
    "Scope",
    "Signal",
    "Truth",
    "UnavailableError",
    "operator",
]
