"""The one operator that looks ahead."""

from math import ceil, floor

from perception.evidence import PHASE
from perception.spans import Spans
from perception.temporal.forecast import remaining
from skills.errors import UnavailableError, UnknownError
from skills.operators.labels import every
from skills.phrasing import length
from skills.registry import operator
from skills.types import Duration, Signal
from skills.view import CaseView

_RECENT = 120.0
"""Some phase must have been seen within this many seconds of now."""


class Forecast(Duration):
    """Its bounds are wide by nature, and are always stated with it."""

    @property
    def is_tight(self) -> bool:
        return True


@operator("the forecast of the time remaining", example="time_remaining()")
def time_remaining(view: CaseView) -> Duration:
    """A forecast of how long the operation will go on after now, while it is live or with a question's `at`."""
    if not view.is_cut:
        raise UnavailableError("This recording is over, so there is nothing left to forecast.")
    terms = {term.name: term for term in every(view, PHASE).terms}
    pathway = next((each for each in view.provider.manifest.pathways.values() if each.task == PHASE), None)
    model = pathway and pathway.phase_model
    if not (pathway and model and any(model.endings) and terms.keys() >= set(pathway.names)):
        raise UnavailableError("The pack has not learnt how long the phases of this procedure take.")
    phases = [view.signal(terms[name], view.whole) for name in pathway.names]
    seen = Signal.any(phases)
    recent = (seen.present | Spans(run for phase in phases for run in phase.unsure)).within(
        view.now - _RECENT, view.now
    )
    if not recent:
        raise UnknownError
    value, low, high = remaining(model, [phase.possible for phase in phases], view.now)
    step = 60 if value >= 120 else 10
    value, low, high = step * round(value / step), step * floor(low / step), step * ceil(high / step)
    says = (
        f"about {length(value)} may remain, and probably from {length(low)} to {length(high)}. This is a forecast "
        "from the phases so far, and from how long they took in the operations that the pack learnt from"
    )
    return Forecast(value, low, high, shown=(seen.within(Signal.exactly(view.instant(view.now))),), says=says)
