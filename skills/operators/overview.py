"""Whole answers: descriptions, a comparison with other cases, and refusals."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from memory_store.sample import SAMPLE_ID
from perception.errors import NotFoundError
from perception.evidence import DETECTION, EVENT, PHASE, SEGMENTATION
from skills.errors import AmbiguousError, QueryError, UnavailableError, UnknownError
from skills.lexicon import STEP
from skills.operators.bounds import total
from skills.operators.labels import every, which
from skills.provider import StoredEvidence
from skills.registry import Measure, operator
from skills.scope import Period, Scope
from skills.types import Labels, Ordered, Overview, Quantity, Refusal, Standing
from skills.view import CaseView

_MAX_CASES = 200


@operator(
    "what was seen{labels.among}{scope}",
    says="this is what was seen{labels.among}{scope}",
    example='describe(during=last("1 min"))',
)
def describe(view: CaseView, scope: Scope, labels: Labels | None = None) -> Overview:
    """Everything that is going on, or everything of one kind."""
    tasks = sorted(view.lexicon.labels, key=lambda task: (task not in (PHASE, STEP), task == SEGMENTATION))
    return _overview([labels] if labels else _kinds(view, tasks), scope)


@operator("a summary of the case{scope}", says="the recording runs for {value}{scope}", example="summary()")
def summary(view: CaseView, scope: Period) -> Overview:
    """The length, and the time spent in each phase, with each instrument and on each event."""
    return _overview(_kinds(view, [PHASE, DETECTION, EVENT]), scope)


@operator("{measure}, beside other cases", example="versus_other_cases(duration(preparation))")
def versus_other_cases(view: CaseView, measure: Annotated[Measure, Ordered]) -> Standing:
    """A measure of this case beside the same in the other analysed cases of the same procedure."""
    own = measure(view)
    if not own.is_tight:
        raise UnknownError
    others = tuple(found.value for found in _elsewhere(view, measure) if found.is_tight)
    if not others:
        raise UnavailableError("No other analysed case of this procedure has the evidence to compare it with.")
    return Standing(own, others, shown=own.shown)


@operator("something that is not recorded: \u201c{what}\u201d", example='unavailable("whether the bag tore")')
def unavailable(what: str) -> Refusal:
    """Say what was asked that no label records, such as a mishap, a cause, a size, the patient or the team."""
    raise UnavailableError(
        f"The evidence does not record \u201c{what}\u201d. It holds only which of a fixed list of labels were seen in "
        "the footage, where and when."
    )


@operator("clinical advice or a judgement", example="advice()")
def advice() -> Refusal:
    """Decline a request for clinical advice, or for a judgement of safety, quality or skill."""
    raise UnavailableError(
        "I cannot give clinical advice or judge the quality or safety of an operation. SurgEye is for research and "
        "review, and reports only what was seen and when."
    )


def _kinds(view: CaseView, tasks: list[str]) -> list[Labels]:
    return [every(view, task) for task in tasks if view.lexicon.kind(task).labels]


def _overview(kinds: list[Labels], scope: Scope) -> Overview:
    scope.view.require((term for kind in kinds for term in kind.terms), scope.needed)
    parts = [which(kind, scope) for kind in kinds]
    known = tuple(part for part in parts if part.terms or not part.maybe)
    if not known:
        raise UnknownError
    missing = tuple(part.noun for part in parts if part not in known)
    shown = tuple(signal for part in known for signal in part.shown)
    return Overview(known, missing, total(scope.window), shown=shown)


def _elsewhere(view: CaseView, measure: Measure) -> Iterator[Quantity]:
    """Like with like: where this case is cut at "now", the others are cut at the same time."""
    # The sample is nobody's own operation.
    cases = [case for case in view.store.cases.list("ready") if case.id not in (view.provider.case_id, SAMPLE_ID)]
    for case in cases[:_MAX_CASES]:
        with suppress(UnavailableError, AmbiguousError, QueryError, NotFoundError):
            other = CaseView(StoredEvidence(view.store, case.id), view.now if view.is_cut else None, view.check)
            if other.timeline.procedure.is_like(view.timeline.procedure):
                yield measure(other)
