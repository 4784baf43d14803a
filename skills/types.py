"""The types of the query language. Each value holds what the evidence shows and what its gaps leave possible."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NewType, Self, TypeVar

from perception.spans import Spans
from skills.lexicon import Term

INSTANT = 1e-3
"""A moment is looked up as a span this long."""

Unit = Literal["seconds", "percent", "count"]

Word = NewType("Word", str)
"""A name that is taken as it is written, and not looked up as a label."""


@dataclass(frozen=True)
class Signal:
    """True, false or unknown at each moment: true in `present`, and false outside `possible`."""

    present: Spans
    possible: Spans
    terms: tuple[Term, ...] = ()
    """The labels that it is made from, which an answer cites."""

    @classmethod
    def exactly(cls, spans: Spans) -> "Signal":
        return cls(spans, spans)

    @classmethod
    def any(cls, signals: Iterable["Signal"]) -> "Signal":
        signals = list(signals)
        return cls(
            Spans(run for signal in signals for run in signal.present),
            Spans(run for signal in signals for run in signal.possible),
            tuple(dict.fromkeys(term for signal in signals for term in signal.terms)),
        )

    @property
    def unknown(self) -> Spans:
        return self.possible - self.present

    def __and__(self, other: "Signal") -> "Signal":
        terms = tuple(dict.fromkeys(self.terms + other.terms))
        return Signal(self.present & other.present, self.possible & other.possible, terms)

    def __sub__(self, other: "Signal") -> "Signal":
        terms = tuple(dict.fromkeys(self.terms + other.terms))
        return Signal(self.present - other.possible, self.possible - other.present, terms)

    def within(self, window: "Signal") -> "Signal":
        """Like `&`, but the window's labels are the setting, and not part of what is measured."""
        return Signal(self.present & window.present, self.possible & window.possible, self.terms)


@dataclass(frozen=True)
class Measured:
    shown: tuple[Signal, ...] = field(default=(), kw_only=True)
    """What it was measured on, for the citations."""


@dataclass(frozen=True)
class Truth(Measured):
    value: bool | None
    """None if the gaps in the evidence leave it open."""


@dataclass(frozen=True)
class Quantity(Measured):
    """`value` is what the evidence shows. However its gaps are filled, the true value is from `low` to `high`."""

    value: float
    low: float
    high: float
    unit: ClassVar[Unit | None] = None
    slack: ClassVar[float] = 0
    """Bounds this far apart are tight, however small the value."""

    @classmethod
    def exactly(cls, value: float, *shown: Signal) -> Self:
        return cls(value, value, value, shown=shown)

    @property
    def is_tight(self) -> bool:
        return self.high - self.low <= max(self.slack, 0.2 * abs(self.value)) + INSTANT


class Number(Quantity):
    pass


class Count(Number):
    unit = "count"

    @property
    def is_tight(self) -> bool:
        return self.high - self.low <= 0.1 * abs(self.value)


class Duration(Quantity):
    unit, slack = "seconds", 5


class Percent(Quantity):
    unit, slack = "percent", 2


@dataclass(frozen=True)
class Moment(Quantity):
    is_end: bool = False
    """Spans are half-open, so what ends at this moment is found just before it."""
    unit: ClassVar[Unit | None] = "seconds"

    @property
    def is_tight(self) -> bool:
        return self.high - self.low <= 60


Amount = TypeVar("Amount", Duration, Percent, Number)
Ordered = TypeVar("Ordered", Moment, Duration, Percent, Number)
"""In a signature, each stands for the same one of its types throughout."""


@dataclass(frozen=True)
class Series:
    """A percentage at each moment, as (start, end, value). It may be anything in `unknown`, and has none elsewhere."""

    pieces: tuple[tuple[float, float, float], ...]
    unknown: Spans
    source: Signal


@dataclass(frozen=True)
class Names(Measured):
    """Labels. As a signal, they are true wherever any of them is present."""

    terms: tuple[Term, ...]
    noun: str = "label"
    maybe: tuple[Term, ...] = ()
    """Those that gaps in the evidence neither put among them nor rule out."""
    figures: Mapping[str, Quantity] = field(default_factory=dict)
    """By name, what the labels were chosen by."""
    starts: tuple[float, ...] = ()
    """In a sequence, when each begins."""


class Label(Names):
    """One label, unless none fits or several tie."""


class Labels(Names):
    """A list of labels, such as all of one kind."""


@dataclass(frozen=True)
class Place(Measured):
    """A cell of a three-by-three grid over the picture."""

    value: str


@dataclass(frozen=True)
class Overview(Measured):
    """For each kind of label, those that were seen."""

    parts: tuple[Labels, ...]
    missing: tuple[str, ...]
    """The kinds on which there is no evidence."""
    is_moment: bool


@dataclass(frozen=True)
class Standing(Measured):
    """A measure of this case, beside the same in others."""

    own: Quantity
    others: tuple[float, ...]


class Refusal:
    """The type of an operator that never gives a value."""
