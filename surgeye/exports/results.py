"""Queries that users write into an export: their type before there is a case, and their value on one."""

import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agent.deadline import Deadline
from skills.check import check
from skills.constants import KINDS
from skills.errors import AmbiguousError, QueryError, UnavailableError
from skills.evaluate import Evaluation
from skills.lexicon import lexicon_for
from skills.outcome import Outcome
from skills.presets import preset_in
from skills.query import run_query
from skills.view import CaseView
from surgeye.service import Service

_NAME = r"\b[A-Za-z_]\w*"


def query_type(query: str) -> type:
    """Raises QueryError for a text that is a query on no case. A preset's type is `object`, as a case decides it."""
    if preset_in(query):
        return object
    tasks: dict[str, Sequence[str]] = dict.fromkeys([*KINDS.values(), *re.findall(rf"({_NAME})\.", query)], ())
    try:
        return check(query, lexicon_for(tasks)).type
    except QueryError as error:
        # Only a case can say whether a name is a label, or a task of the user's own.
        with suppress(QueryError, AmbiguousError):
            return check(query, lexicon_for(tasks | dict.fromkeys(re.findall(_NAME, query), ("some label",)))).type
        raise error from None


class Results:
    """Of one case. What a query needs is analysed first, as a partial answer would outlive its warning in a file."""

    def __init__(self, service: Service, case_id: str, abandoned: threading.Event | None = None) -> None:
        deadline = Deadline(service.settings.question_timeout, abandoned)
        self._view = CaseView(service.provider(case_id, deadline, wait=True), None, deadline.check)

    def of(self, query: str) -> tuple[Outcome, Any]:
        """The answer, and the typed value behind it. That is None unless there is something to state."""
        try:
            outcome = run_query(self._view, query)
        except QueryError as error:  # Such as a task that this case lacks.
            return Outcome(str(error), "unavailable", query=query), None
        if outcome.status == "answered" and outcome.query:
            with suppress(UnavailableError, QueryError, AmbiguousError):
                return outcome, Evaluation(self._view, check(outcome.query, self._view.lexicon)).run()
        return outcome, None
