"""The same measure across the user's cases."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median
from typing import Literal

from memory_store.sample import SAMPLE_ID
from perception.spans import clock
from skills.measure import measure as measure_skill
from skills.observation import Observation, UnavailableError
from skills.phrasing import counted, length, number
from skills.provider import StoredEvidence
from skills.query import Query
from skills.skill import Gives, skill
from skills.view import CaseView

_MAX_CASES = 200


@skill(Gives.DESCRIPTION)
def versus_other_cases(
    view: CaseView, query: Query, measure: Literal["duration", "episodes", "first", "share"] = "duration"
) -> Observation:
    """Set a measure of this case beside the same measure in the other analysed cases of the same procedure."""
    arguments = {"what": measure, **query.model_dump()}
    own = measure_skill(CaseView(view.provider, view.now), arguments)
    if own.unit is None:
        return own
    others = [result.value for result in _elsewhere(view, arguments) if result.unit]
    values = [float(value) for value in others if isinstance(value, int | float)]
    if not values:
        raise UnavailableError(f"{own.text} No other analysed case has this evidence to compare it with.")

    def shown(value: float) -> str:
        if own.unit == "seconds":
            return clock(value) if measure == "first" else length(value)
        return f"{number(value)}{'%' * (own.unit == 'percent')}"

    below = sum(value < float(own.value) for value in values)  # type: ignore[arg-type]
    text = (
        f"{own.text} In {counted(len(values), 'other case')} the median is {shown(median(values))} "
        f"(from {shown(min(values))} to {shown(max(values))}), and this case is above {below} of them."
    )
    return replace(own, text=text)


def _elsewhere(view: CaseView, arguments: dict[str, object]) -> Iterator[Observation]:
    # The sample is nobody's own operation.
    cases = [case for case in view.store.cases.list("ready") if case.id not in (view.provider.case_id, SAMPLE_ID)]
    for case in cases[:_MAX_CASES]:
        other = CaseView(StoredEvidence(view.store, case.id))
        if _procedure(other) == _procedure(view):
            yield measure_skill(other, arguments)


def _procedure(view: CaseView) -> str | None:
    return view.timeline.procedure or next(filter(None, (source.procedure for source in view.timeline.sources)), None)
