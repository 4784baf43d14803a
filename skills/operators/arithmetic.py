"""Sums and comparisons, on bounds as well as values. The signatures say which units go together."""

from dataclasses import replace
from operator import add, mul, sub, truediv
from typing import TypeVar

from skills.errors import UnavailableError, UnknownError
from skills.operators.bounds import Q, combined
from skills.registry import Until, operator
from skills.types import INSTANT, Amount, Count, Duration, Moment, Number, Ordered, Percent, Quantity, Truth

Scalable = TypeVar("Scalable", Duration, Percent)

_EQUAL = 2 * INSTANT


@operator("{a} plus {b}", name="+", example="duration(hook) + duration(bipolar)")
def plus(a: Amount, b: Amount) -> Amount:
    """A sum, or a moment that is later by a duration."""
    return combined(_common(a, b), add, a, b)


@operator("{b} after {a}", name="+", example='start(clipper) + "2 min"')
def later(a: Moment, b: Duration) -> Moment:
    return combined(Moment, add, a, b)


@operator("{a} minus {b}", name="-", example="start(specimen_bag) - end(hook)")
def minus(a: Amount, b: Amount) -> Amount:
    """A difference with its sign, or a moment that is earlier by a duration."""
    return combined(_common(a, b), sub, a, b)


@operator("the time from {b} to {a}", name="-", example="start(specimen_bag) - end(hook)")
def elapsed(a: Moment, b: Moment) -> Duration:
    return combined(Duration, sub, a, b)


@operator("{b} before {a}", name="-", example='end(video) - "5 min"')
def earlier(a: Moment, b: Duration) -> Moment:
    return combined(Moment, sub, a, b)


@operator("{a} times {b}", name="*", example="duration(hook) >= 2 * duration(grasper)")
def times(a: Number, b: Amount) -> Amount:
    """A multiple."""
    return combined(_common(b, a) if isinstance(b, Number) else type(b), mul, a, b)


@operator("{b} times {a}", name="*", example="duration(hook) * 2")
def scaled(a: Scalable, b: Number) -> Scalable:
    return combined(type(a), mul, a, b)


@operator("{a} divided by {b}", name="/", example="duration(hook) / duration(grasper)")
def ratio(a: Amount, b: Amount) -> Number:
    """A ratio, or a part."""
    return combined(Number, truediv, a, _divisor(b))


@operator("{a} divided by {b}", name="/", example="duration(video) / 2")
def divided(a: Scalable, b: Number) -> Scalable:
    return combined(type(a), truediv, a, _divisor(b))


@operator("the time between {a} and {b}", example="time_between(end(preparation), start(clipper))")
def time_between(a: Until, b: Until) -> Duration:
    """How far apart two moments are, in either order."""
    return _size(elapsed(b, a))


@operator("the difference between {a} and {b}", example="difference(duration(hook), duration(grasper))")
def difference(a: Amount, b: Amount) -> Amount:
    """By how much one amount exceeds the other."""
    return _size(minus(a, b))


@operator(
    "whether {a} was {a.more} {b}", name=">", denies="{a} was not {a.more} {b}", example='duration(hook) > "10 min"'
)
def more(a: Ordered, b: Ordered) -> Truth:
    """More or later. Both sides have the same type."""
    is_more = True if a.low > b.high + _EQUAL else False if a.high <= b.low + _EQUAL else None
    return Truth(is_more, shown=a.shown + b.shown)


@operator(
    "whether {a} was {a.less} {b}",
    name="<",
    denies="{a} was not {a.less} {b}",
    example="start(clipper) < start(scissors)",
)
def less(a: Ordered, b: Ordered) -> Truth:
    """Less or earlier."""
    return replace(more(b, a), shown=a.shown + b.shown)


@operator("whether {a} was no {a.less} {b}", name=">=", denies="{a} was {a.less} {b}", example="episodes(clipper) >= 3")
def no_less(a: Ordered, b: Ordered) -> Truth:
    """At least."""
    return _negated(less(a, b))


@operator(
    "whether {a} was no {a.more} {b}", name="<=", denies="{a} was {a.more} {b}", example='percent(preparation) <= "10%"'
)
def no_more(a: Ordered, b: Ordered) -> Truth:
    """At most."""
    return _negated(more(a, b))


@operator("whether {a} was equal to {b}", name="==", denies="{a} differed from {b}", example="count(phases) == 7")
def equal(a: Ordered, b: Ordered) -> Truth:
    sides = more(a, b).value, less(a, b).value
    return Truth(False if True in sides else None if None in sides else True, shown=a.shown + b.shown)


@operator("whether {a} differed from {b}", name="!=", denies="{a} was equal to {b}", example="count(phases) != 7")
def unequal(a: Ordered, b: Ordered) -> Truth:
    return _negated(equal(a, b))


def _common(a: Q, b: Quantity) -> type[Q]:
    """A count stays one only beside another."""
    return Number if isinstance(a, Count) and not isinstance(b, Count) else type(a)  # type: ignore[return-value]


def _divisor(b: Quantity) -> Quantity:
    if b.low == b.high == 0:
        raise UnavailableError("That would divide by zero.")
    if b.low <= 0 <= b.high:
        raise UnknownError
    return b


def _size(signed: Q) -> Q:
    low = max(signed.low, -signed.high, 0)
    return replace(signed, value=abs(signed.value), low=low, high=max(-signed.low, signed.high))


def _negated(truth: Truth) -> Truth:
    return replace(truth, value=None if truth.value is None else not truth.value)
