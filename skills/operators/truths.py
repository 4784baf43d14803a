"""Yes and no. A truth is unknown where the gaps in the evidence could make it either."""

from collections.abc import Iterable
from dataclasses import replace

from skills.operators.bounds import require_a_sighting
from skills.registry import operator
from skills.scope import Scope
from skills.types import Labels, Names, Signal, Truth


@operator(
    "whether {what.clause}{scope}",
    says="{what.clause}{when}{scope}",
    denies="{what.never}{scope}",
    example='seen(hook, at="10:00")',
)
def seen(what: Signal, scope: Scope) -> Truth:
    """Whether it is true at any time."""
    return Truth(True if what.present else None if what.possible else False, shown=(what,))


@operator(
    "whether {what.never}{scope}", denies="{what.clause}{when}{scope}", example="never(clipper, during=preparation)"
)
def never(what: Signal, scope: Scope) -> Truth:
    """Whether it is true at no time."""
    return negation(seen(what, scope))


@operator(
    "whether {what.was} always {what.state}{scope}",
    denies="{what.was} not always {what.state}{scope}",
    example="always(grasper, during=hook)",
)
def always(what: Signal, scope: Scope) -> Truth:
    """Whether it is true the whole time."""
    require_a_sighting(scope.window)
    exceptions = scope.window - what
    if exceptions.present:
        says = "{what.was} not {over_time:always }{what.state}{scope}{when:for instance, not from }"
        return Truth(False, shown=(replace(exceptions, terms=what.terms),), says=says)
    return Truth(None if exceptions.possible else True, shown=(what,))


@operator(
    "whether {what.clause} only {period.during}",
    says="{what.clause} only {period.during}{when}",
    denies="{what.was} not {what.state} only {period.during}",
    example="only_during(clipper, clipping_cutting)",
)
def only_during(what: Signal, period: Signal) -> Truth:
    """Whether it appears in that period, and nowhere else."""
    outside = what - period
    if outside.present:
        return Truth(False, shown=(replace(outside, terms=what.terms),), says="{what.clause} {period.outside}{when}")
    if not what.possible:
        return Truth(False, says="{what.never}")
    return Truth(True if what.present and not outside.possible else None, shown=(what,))


@operator(
    "whether each of {labels} was seen{scope}",
    denies="at least one of {labels} was not seen{scope}",
    example="all_seen(phases)",
)
def all_seen(labels: Labels, scope: Scope) -> Truth:
    """Whether each of the labels appears at some time."""
    scope.view.require(labels.candidates, scope.needed)
    signals = [scope.signal(term) for term in labels.terms]
    doubtful = [seen(scope.signal(term), scope).value or None for term in labels.maybe]
    value = _all([*(seen(signal, scope).value for signal in signals), *doubtful])
    return Truth(value, shown=tuple(signals), says=None if value else "there was no sighting of {absent}{scope}")


@operator("not {a}", name="not", example="not seen(bipolar)")
def negation(a: Truth) -> Truth:
    """The opposite."""
    return Truth(_opposite(a.value), shown=a.shown)


@operator("{a} and {b}", name="and", example="seen(hook) and seen(bipolar)")
def conjunction(a: Truth, b: Truth) -> Truth:
    """Whether both hold."""
    return Truth(_all([a.value, b.value]), shown=a.shown + b.shown)


@operator("{a} or {b}", name="or", example="seen(hook) or seen(bipolar)")
def disjunction(a: Truth, b: Truth) -> Truth:
    """Whether at least one holds."""
    return negation(conjunction(negation(a), negation(b)))


@operator(
    "whether {a} {a.be} {b}", name="==", denies="{a} {a.be} not {b}", example="latest(phases) == gallbladder_retraction"
)
def same(a: Names, b: Names) -> Truth:
    """Whether they are the same."""
    value = _all([_is_subset(a, b), _is_subset(b, a)])
    if value and any(isinstance(side, Labels) and side.starts for side in (a, b)):  # In a sequence, order counts.
        in_order = [term.name for term in a.terms] == [term.name for term in b.terms]
        value = None if a.maybe or b.maybe or any(signal.unknown for signal in a.shown + b.shown) else in_order
    return Truth(value, shown=a.shown + b.shown)


@operator("whether {a} {a.be} not {b}", name="!=", denies="{a} {a.be} {b}", example="longest(phases) != preparation")
def different(a: Names, b: Names) -> Truth:
    """Whether they differ."""
    return negation(same(a, b))


@operator(
    "whether {a} {a.be} among {b}",
    name="in",
    denies="{a} {a.be} not among {b}",
    example="hook in which(instruments, at=now)",
)
def among(a: Names, b: Names) -> Truth:
    """Whether a label is in a list."""
    is_something = True if a.terms else None if a.maybe else False
    return Truth(_all([is_something, _is_subset(a, b)]), shown=a.shown + b.shown)


def _is_subset(a: Names, b: Names) -> bool | None:
    sure, doubtful = ({term.name for term in terms} for terms in (b.terms, b.maybe))
    found = [True if term.name in sure else None if term.name in doubtful else False for term in a.terms]
    return _all([*found, *(term.name in sure or None for term in a.maybe)])


def _all(values: Iterable[bool | None]) -> bool | None:
    found = set(values)
    return False if False in found else None if None in found else True


def _opposite(value: bool | None) -> bool | None:
    return None if value is None else not value
