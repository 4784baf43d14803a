"""Which labels are present, which are not, and in what order."""

from dataclasses import replace
from itertools import groupby

from perception.evidence import PHASE
from perception.spans import Spans
from skills import constants
from skills.errors import NeverError, UnavailableError, UnknownError
from skills.lexicon import STEP
from skills.operators.bounds import total
from skills.registry import Until, operator
from skills.scope import Period, Scope
from skills.types import Count, Label, Labels, Names, Signal
from skills.view import CaseView

_MAX_SEQUENCE = 200


@operator("{labels.either}", name="list", example="longest([hook, grasper])")
def listed(*labels: Names) -> Labels:
    """A list of labels, written in square brackets."""
    terms, maybe = ([term for each in labels for term in getattr(each, part)] for part in ("terms", "maybe"))
    nouns = {each.noun for each in labels}
    return Labels(tuple(dict.fromkeys(terms)), nouns.pop() if len(nouns) == 1 else "label", tuple(maybe))


@operator("some {labels.noun} other than {labels}", example="seen(others(hook), during=preparation)")
def others(view: CaseView, *labels: Names) -> Labels:
    """All other labels of the same kind."""
    given = listed(*labels)
    if given.maybe or not given.terms:
        raise UnknownError
    kind = every(view, given.terms[0].task)
    left_out = {label for term in given.terms for label in term.labels}
    return replace(kind, terms=tuple(term for term in kind.terms if term.name not in left_out))


@operator(
    "the {labels.listed}{scope}",
    says="{labels.listed}{scope}: {value}",
    denies="{labels.none} was seen{scope}",
    example="which(instruments, during=clipping_cutting)",
)
def which(labels: Labels, scope: Scope) -> Labels:
    """List those of the labels that appear, in order of first appearance."""
    scope.view.require(labels.terms + labels.maybe, scope.needed)
    signals = {term: scope.signal(term) for term in labels.terms + labels.maybe}
    found = sorted((term for term in labels.terms if signals[term].present), key=lambda t: signals[t].present.start)
    maybe = tuple(term for term, signal in signals.items() if signal.possible and term not in found)
    figures = {} if scope.is_moment else {term.name: total(signals[term]) for term in found}
    return Labels(tuple(found), labels.noun, maybe, figures, shown=tuple(signals[term] for term in found))


@operator(
    "the {labels.noun}{scope}",
    denies="{labels.none} was seen{scope}",
    example="identify(instruments, at=now)",
)
def identify(labels: Labels, scope: Scope) -> Label:
    """Like `which`, for a question that expects one name."""
    found = which(labels, scope)
    return Label(found.terms, found.noun, found.maybe, shown=found.shown)


@operator(
    "the {labels.listed} never seen{scope}",
    says="{labels.listed} never seen{scope}: {value}",
    denies="each of {labels.each} was seen{scope}",
    example="missing(phases)",
)
def missing(labels: Labels, scope: Scope) -> Labels:
    """List those that never appear."""
    found = which(labels, scope)
    unseen = tuple(term for term in labels.terms if term not in found.terms + found.maybe)
    maybe = tuple(dict.fromkeys(found.maybe + labels.maybe))
    return Labels(unseen, labels.noun, maybe)


@operator("the number of different {labels.listed}{scope}", example="count(instruments)")
def count(labels: Labels, scope: Scope) -> Count:
    """How many different ones appear."""
    found = which(labels, scope)
    return Count(len(found.terms), len(found.terms), len(found.terms + found.maybe), shown=found.shown)


@operator(
    "the order of the {labels.listed}{scope}",
    says="{labels.listed}{scope}, in order: {value}",
    denies="{labels.none} was seen{scope}",
    example="sequence(phases)",
)
def sequence(labels: Labels, scope: Period) -> Labels:
    """List them in time order, again each time that one returns."""
    found = which(labels, scope)
    signals = zip(found.terms, found.shown, strict=True)
    starts = sorted(((start, term) for term, signal in signals for start, _ in signal.present), key=lambda s: s[0])
    changes = [next(run) for _, run in groupby(starts, key=lambda entry: entry[1])][:_MAX_SEQUENCE]
    return replace(found, terms=tuple(t for _, t in changes), starts=tuple(time for time, _ in changes), figures={})


@operator("the phase at {moment}", denies="no phase was under way at {moment}", example='phase_at("12:30")')
def phase_at(view: CaseView, moment: Until) -> Label:
    """The phase at a moment."""
    found = identify(every(view, PHASE), Scope.of(view, at=moment))
    if not found.terms:
        raise UnknownError if found.maybe else NeverError
    return replace(found, maybe=())


@operator("the {of.noun} after {of}", denies="no {of.noun} came after {of}", example="next_phase(preparation)")
def next_phase(view: CaseView, of: Label) -> Label:
    """The phase or step that comes right after this one's first occurrence."""
    return _neighbour(view, of, 1)


@operator(
    "the {of.noun} before {of}", denies="no {of.noun} came before {of}", example="previous_phase(clipping_cutting)"
)
def previous_phase(view: CaseView, of: Label) -> Label:
    """The one that comes right before it."""
    return _neighbour(view, of, -1)


def every(view: CaseView, task: str) -> Labels:
    kind: Labels = constants.kind(view.lexicon, task).value
    if not kind.terms[0].labels:
        raise UnavailableError(view.lexicon.lacking(kind.terms))
    return kind


def _neighbour(view: CaseView, of: Label, side: int) -> Label:
    if len(of.terms) != 1 or of.maybe or of.terms[0].task not in (PHASE, STEP):
        raise UnavailableError("Only a single phase or step has one that comes next to it.")
    scope = Period.of(view)
    own, rest = scope.signal(of.terms[0]), which(others(view, of), scope)
    if not own.possible:
        raise UnavailableError(f"That {of.noun} never occurred, so none came next to it.")
    if not own.present or own.possible.start < own.present.start:
        raise UnknownError
    # By each label's distance in time: where it surely is, and the nearest that it may be.
    origin, nearest = own.present.start, {}
    for term in rest.terms + rest.maybe:
        signal = scope.signal(term)
        for is_sure, spans in ((False, signal.possible), (True, signal.present)):
            runs = spans.within(origin, view.whole.end) if side > 0 else spans.within(0, origin)[::-1]
            if runs:
                nearest[term, is_sure] = abs(runs[0][side < 0] - origin), runs[0]
    if not nearest:
        if side > 0 and view.is_cut:
            raise UnavailableError(f"The next {of.noun} is not yet known.")
        return Label((), of.noun, shown=(own,))
    least = min(distance for distance, _ in nearest.values())
    closest = [key for key, (distance, _) in nearest.items() if distance == least]
    if len({term for term, _ in closest}) > 1 or len(closest) < 2:
        raise UnknownError
    term = closest[0][0]
    run = Signal.exactly(Spans([nearest[term, True][1]]))
    return Label((term,), of.noun, starts=(run.present.start,), shown=(scope.signal(term).within(run),))
