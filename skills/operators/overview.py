"""Whole answers: descriptions, a comparison with other cases, and refusals."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from perception.errors import NotFoundError
from perception.evidence import DETECTION, EVENT, PHASE, SEGMENTATION
from skills.errors import AmbiguousError, QueryError, UnavailableError, UnknownError
from skills.lexicon import STEP, Term
from skills.library import Library, MemberView, is_whole
from skills.operators.bounds import total
from skills.operators.labels import every, which
from skills.registry import Measure, operator
from skills.scope import Period, Scope
from skills.types import Labels, Ordered, Overview, Quantity, Refusal, Standing
from skills.view import CaseView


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
    """A measure of this case beside the same in the other whole operations of the same procedure."""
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


@operator("something about several cases", example="other_cases()")
def other_cases() -> Refusal:
    """Decline a question about several cases, which has to be asked of them all."""
    raise UnavailableError(
        "That is a question about several cases, and this conversation is about one. Ask it of all cases instead: on "
        "the Compare page, with `surgeye ask all`, or with the case id `all`."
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
    """Like with like: whole operations if there are any, and where this case is cut at "now", cut at the same time."""
    library = Library(view.store, view.check)
    others = [
        member
        for member in library.members
        if member.id != view.provider.case_id and member.outline.procedure.is_like(view.timeline.procedure)
    ]
    for member in list(filter(is_whole, others)) or others:
        with suppress(UnavailableError, AmbiguousError, QueryError, NotFoundError):
            found = measure(other := MemberView(library, member, view.now if view.is_cut else None))
            if found.high or not any(term.task in (PHASE, STEP) and _never(other, term) for term in list(other.used)):
                yield found


def _never(view: CaseView, term: Term) -> bool:
    """A phase that did not occur has no length to compare."""
    return not view.signal(term, view.whole).possible
