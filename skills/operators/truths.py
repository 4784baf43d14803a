"""Yes and no. A truth is unknown where the gaps in the evidence could make it either."""

from collections.abc import Iterable

from skills.operators.bounds import initial
from skills.registry import operator
from skills.scope import Scope
from skills.types import Labels, Names, Signal, Truth
from skills.view import CaseView


@operator(
    "whether {what.was} {what.state}{scope}",
    says="{what.was} {what.state}{scope}{when}",
    denies="{what.was} {never} {what.state}{scope}",
    example='seen(hook, at="10:00")',
)
def seen(what: Signal, scope: Scope) -> Truth:
    """Whether it is true at any time."""
    return Truth(True if what.present else None if what.possible else False, shown=(what,))


@operator(
    "whether {what.was} always {what.state}{scope}",
    denies="{what.was} not always {what.state}{scope}",
    example="always(grasper, during=hook)",
)
def always(what: Signal, scope: Scope) -> Truth:
    """Whether it is true the whole time."""
    initial(scope.window)
    return Truth(_opposite(seen(scope.window - what, scope).value), shown=(what,))


@operator(
    "whether {what.was} {what.state} only during {period}",
    says="{what.was} {what.state} only during {period}{when}",
    denies="it is not so that {what.was} {what.state} only during {period}{when}",
    example="only_during(clipper, clipping_cutting)",
)
def only_during(view: CaseView, what: Signal, period: Signal) -> Truth:
    """Whether it appears in that period, and nowhere else."""
    scope, outside = Scope.of(view), what - period
    value = _all([seen(what, scope).value, _opposite(seen(outside, scope).value)])
    return Truth(value, shown=(Signal(outside.present, outside.possible, what.terms) if outside.present else what,))


@operator(
    "whether each of {labels.each} was seen{scope}",
    denies="not each of {labels.each} was seen{scope}",
    example="all_seen(phases)",
)
def all_seen(labels: Labels, scope: Scope) -> Truth:
    """Whether each of the labels appears at some time."""
    signals = [scope.signal(term) for term in labels.terms]
    doubtful = [seen(scope.signal(term), scope).value or None for term in labels.maybe]
    return Truth(_all([*(seen(signal, scope).value for signal in signals), *doubtful]), shown=tuple(signals))


@operator("{a}, answered the other way round", name="not", example="not seen(bipolar)")
def negation(a: Truth) -> Truth:
    """The opposite."""
    return Truth(_opposite(a.value), shown=a.shown)


@operator("{a}, and {b}", name="and", example="seen(hook) and seen(bipolar)")
def conjunction(a: Truth, b: Truth) -> Truth:
    """Whether both hold."""
    return Truth(_all([a.value, b.value]), shown=a.shown + b.shown)


@operator("{a}, or else {b}", name="or", example="seen(hook) or seen(bipolar)")
def disjunction(a: Truth, b: Truth) -> Truth:
    """Whether at least one holds."""
    return negation(conjunction(negation(a), negation(b)))


@operator("whether {a} is {b}", name="==", denies="{a} is not {b}", example="latest(phases) == gallbladder_retraction")
def same(a: Names, b: Names) -> Truth:
    """Whether they are the same."""
    return conjunction(among(a, b), among(b, a))


@operator("whether {a} is not {b}", name="!=", denies="{a} is {b}", example="longest(phases) != preparation")
def different(a: Names, b: Names) -> Truth:
    """Whether they differ."""
    return negation(same(a, b))


@operator(
    "whether {a} is among {b}", name="in", denies="{a} is not among {b}", example="hook in which(instruments, at=now)"
)
def among(a: Names, b: Names) -> Truth:
    """Whether a label is in a list."""
    sure, doubtful = ({term.name for term in terms} for terms in (b.terms, b.maybe))
    found = [True if term.name in sure else None if term.name in doubtful else False for term in a.terms]
    return Truth(_all([*found, *(term.name in sure or None for term in a.maybe)]), shown=a.shown + b.shown)


def _all(values: Iterable[bool | None]) -> bool | None:
    found = set(values)
    return False if False in found else None if None in found else True


def _opposite(value: bool | None) -> bool | None:
    return None if value is None else not value
