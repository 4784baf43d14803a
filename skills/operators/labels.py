"""Which labels are present, which are not, and in what order."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from math import inf

from perception.evidence import PHASE
from perception.spans import Span, Spans
from skills import constants
from skills.errors import NeverError, UnavailableError, UnknownError
from skills.lexicon import STEP
from skills.operators.arithmetic import more
from skills.operators.bounds import total
from skills.phrasing import sentence, spoken
from skills.registry import Until, operator
from skills.scope import Period, Scope
from skills.types import Count, Duration, Label, Labels, Names, Signal
from skills.view import CaseView


@operator("{labels}", name="list", example="longest([hook, grasper])")
def listed(*labels: Names) -> Labels:
    """A list of labels, written in square brackets."""
    terms, maybe = ([term for each in labels for term in getattr(each, part)] for part in ("terms", "maybe"))
    nouns = {each.noun for each in labels}
    are_named = all(isinstance(each, Label) or each.are_named for each in labels)
    return Labels(tuple(terms), nouns.pop() if len(nouns) == 1 else "label", tuple(maybe), are_named=are_named)


@operator("the {labels.noun}s other than {labels}", example="seen(others(hook), during=preparation)")
def others(view: CaseView, *labels: Names) -> Labels:
    """All other labels of the same kind."""
    given = listed(*labels)
    if given.maybe or not given.terms:
        raise UnknownError if given.maybe else NeverError
    if len({term.task for term in given.terms}) > 1:
        raise UnavailableError("Those labels are of different kinds, so it is not clear which are the others.")
    kind = every(view, given.terms[0].task)
    left_out = {label for term in given.terms for label in term.labels}
    return replace(kind, terms=tuple(term for term in kind.terms if term.name not in left_out))


@operator(
    "the {labels.noun}s seen{labels.among}{scope}",
    says="{labels.noun}s seen{labels.among}{scope}: {value}",
    denies="{labels.none} was seen{scope}",
    example="which(instruments, during=clipping_cutting)",
)
def which(labels: Labels, scope: Scope) -> Labels:
    """List those of the labels that appear, in order of first appearance."""
    scope.view.require(labels.candidates, scope.needed)
    signals = {term: scope.signal(term) for term in labels.candidates}
    found = [term for term, signal in signals.items() if signal.present and term in labels.terms]
    found.sort(key=lambda term: signals[term].present.start)
    maybe = tuple(term for term, signal in signals.items() if signal.possible and term not in found)
    figures = {} if scope.is_moment else {term.name: total(signals[term]) for term in found}
    return Labels(tuple(found), labels.noun, maybe, figures, shown=tuple(signals[term] for term in found))


@operator(
    "the {labels.noun}{s} seen{labels.among}{scope}",
    denies="{labels.none} was seen{scope}",
    example="identify(instruments, at=now)",
)
def identify(labels: Labels, scope: Scope) -> Label:
    """Like `which`, for a question that expects one name."""
    found = which(labels, scope)
    return Label(found.terms, found.noun, found.maybe, shown=found.shown)


@operator(
    "the {labels.noun}s not seen{labels.among}{scope}",
    says="{labels.noun}s not seen{labels.among}{scope}: {value}",
    denies="each of {labels} was seen{scope}",
    example="missing(phases)",
)
def missing(labels: Labels, scope: Scope) -> Labels:
    """List those that never appear."""
    found = which(labels, scope)
    unseen = tuple(term for term in dict.fromkeys(labels.terms) if term not in found.candidates)
    maybe = tuple(term for term in labels.candidates if term not in unseen and not scope.signal(term).present)
    return Labels(unseen, labels.noun, maybe, are_absent=True, shown=found.shown)


@operator("the number of different {labels.noun}s seen{labels.among}{scope}", example="count(instruments)")
def count(labels: Labels, scope: Scope) -> Count:
    """How many different ones appear, or how many are `missing`."""
    found = labels if labels.are_absent else which(labels, scope)
    if labels.are_absent and scope.window.present != scope.view.whole:
        raise UnavailableError("To count what is missing from a time, give that time to `missing` itself.")
    says = "the number of {labels} was {value}" if labels.are_absent else None
    return Count(len(found.terms), len(found.terms), len(found.candidates), shown=found.shown, says=says)


@operator(
    "the {labels.plural} with more than {length}{scope}",
    says="{labels.plural} with more than {length}{scope}: {value}",
    denies="{labels.none} had more than {length}{scope}",
    example='longer_than(phases, "10 min")',
)
def longer_than(labels: Labels, length: Duration, scope: Period) -> Labels:
    """List those whose total time is over a length."""
    return _filtered(labels, scope, lambda time: more(time, length).value)


@operator(
    "the {labels.plural} with less than {length}{scope}",
    says="{labels.plural} with less than {length}{scope}: {value}",
    denies="{labels.none} had less than {length}{scope}",
    example='shorter_than(instruments, "30 s")',
)
def shorter_than(labels: Labels, length: Duration, scope: Period) -> Labels:
    """List those that appear, but for less than a length."""
    return _filtered(labels, scope, lambda time: more(length, time).value)


@operator(
    "the {labels.plural}{scope} in order",
    says="{labels.plural}{scope}, in order: {value}",
    denies="{labels.none} was seen{scope}",
    example="sequence(phases)",
)
def sequence(labels: Labels, scope: Period) -> Labels:
    """List them in time order, again each time that one returns."""
    found = which(labels, scope)
    signals = zip(found.terms, found.shown, strict=True)
    runs = ((run, term) for term, signal in signals for run in signal.likely if signal.present.within(*run))
    starts = sorted(((start, term) for (start, _), term in runs), key=lambda each: each[0])
    changes = [next(run) for _, run in groupby(starts, key=lambda entry: entry[1])]
    return replace(found, terms=tuple(t for _, t in changes), starts=tuple(time for time, _ in changes), figures={})


@operator("the phase{moment.at}", denies="no phase was under way{moment.at}", example='phase_at("12:30")')
def phase_at(view: CaseView, moment: Until) -> Label:
    """The phase at a moment."""
    found = identify(every(view, PHASE), Scope.of(view, at=moment))
    if not found.terms:
        raise UnknownError if found.maybe else NeverError
    return replace(found, maybe=())


@operator(
    "the {of.noun} after {of}",
    says="the {of.noun} after {of} was {value}{when}",
    denies="no {of.noun} came after {of}",
    example="next_phase(preparation)",
)
def next_phase(view: CaseView, of: Label) -> Label:
    """The phase or step that comes right after this one's first occurrence."""
    return _neighbour(view, of, 1)


@operator(
    "the {of.noun} before {of}",
    says="the {of.noun} before {of} was {value}{when}",
    denies="no {of.noun} came before {of}",
    example="previous_phase(clipping_cutting)",
)
def previous_phase(view: CaseView, of: Label) -> Label:
    """The one that comes right before it."""
    return _neighbour(view, of, -1)


def _filtered(labels: Labels, scope: Scope, passes: Callable[[Duration], bool | None]) -> Labels:
    found = which(labels, scope)
    verdicts = {term: passes(total(scope.signal(term))) for term in found.candidates}
    terms = tuple(term for term in found.terms if verdicts[term])
    maybe = tuple(term for term, verdict in verdicts.items() if verdict is not False and term not in terms)
    return Labels(terms, labels.noun, maybe, shown=tuple(map(scope.signal, terms)))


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
        raise UnavailableError(sentence(f"{spoken(of.terms[0].name)} never occurred, so no {of.noun} is next to it"))
    if not own.present or own.unseen.within(0, own.present.start):
        raise UnknownError
    origin = own.present.start

    def nearest(spans: Spans) -> tuple[float, Span | None]:
        runs = spans.within(origin, view.whole.end) if side > 0 else spans.within(0, origin)[::-1]
        return (abs(runs[0][side < 0] - origin), runs[0]) if runs else (inf, None)

    signals = {term: scope.signal(term) for term in rest.candidates}
    may_be = {term: nearest(signal.possible)[0] for term, signal in signals.items()}
    if min(may_be.values(), default=inf) == inf:
        if side > 0 and view.is_cut:
            raise UnavailableError(f"The next {of.noun} is not yet known.")
        return Label((), of.noun, shown=(own,))
    term = min(may_be, key=may_be.__getitem__)
    distance, run = nearest(signals[term].present)
    if run is None or any(other <= distance for rival, other in may_be.items() if rival != term):
        raise UnknownError
    return Label((term,), of.noun, shown=(signals[term].within(Signal.exactly(Spans([run]))),))
