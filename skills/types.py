"""The types of the query language. Each value holds what the evidence shows and what its gaps leave possible."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, NamedTuple, NewType, Self, TypeVar

from perception.spans import NEVER, Spans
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
    blind: Spans = field(default_factory=lambda: NEVER, kw_only=True)
    """The unknown time that hides no further episode, as it is unusable or only the unsure edge of one."""
    unsure: Spans = field(default_factory=lambda: NEVER, kw_only=True)
    """The unknown time that a model looked at."""
    leaning: Spans = field(default_factory=lambda: NEVER, kw_only=True)
    """The unsure time in which it is likelier true than false."""
    length: "Duration | None" = field(default=None, kw_only=True)
    """How long it lasts, if that is better known than where it lies, as for the longest episode."""

    @classmethod
    def exactly(cls, spans: Spans) -> "Signal":
        return cls(spans, spans)

    @classmethod
    def made_from(
        cls, sources: Sequence["Signal"], present: Spans, possible: Spans, likely: Spans | None = None
    ) -> "Signal":
        """A signal whose value at each moment depends on the sources at that moment."""
        terms = tuple(dict.fromkeys(term for source in sources for term in source.terms))
        blind = Spans.union(source.blind for source in sources)
        if blind:
            blind &= possible - present - Spans.union(source.unseen for source in sources)
        unsure = (Spans.union(source.unsure for source in sources) & possible) - present
        return cls(present, possible, terms, blind=blind, unsure=unsure, leaning=unsure & (likely or NEVER))

    @classmethod
    def any(cls, signals: Iterable["Signal"]) -> "Signal":
        signals = list(signals)
        parts = (Spans.union(getattr(s, part) for s in signals) for part in ("present", "possible", "likely"))
        return cls.made_from(signals, *parts)

    @property
    def likely(self) -> Spans:
        """The best guess, which a figure states between its bounds."""
        return self.present | self.leaning if self.leaning else self.present

    @property
    def unknown(self) -> Spans:
        return self.possible - self.present

    @property
    def unseen(self) -> Spans:
        """The unknown time in which anything may have happened."""
        return self.unknown - self.blind

    def __and__(self, other: "Signal") -> "Signal":
        present, possible = self.present & other.present, self.possible & other.possible
        return Signal.made_from([self, other], present, possible, self.likely & other.likely)

    def __sub__(self, other: "Signal") -> "Signal":
        present, possible = self.present - other.possible, self.possible - other.present
        return Signal.made_from([self, other], present, possible, self.likely - other.likely)

    def within(self, window: "Signal") -> "Signal":
        """Like `&`, but the window's labels are the setting, and not part of what is measured."""
        return replace(self & window, terms=self.terms) if self.possible - window.present else self


@dataclass(frozen=True)
class Measured:
    shown: tuple[Signal, ...] = field(default=(), kw_only=True)
    """What it was measured on, for the citations."""
    says: str | None = field(default=None, kw_only=True)
    """A template that states this result more exactly than its operator's own."""


@dataclass(frozen=True)
class Truth(Measured):
    value: bool | None
    """None if the gaps in the evidence leave it open."""


@dataclass(frozen=True)
class Quantity(Measured):
    """`value` is the best guess. However unknown time is filled, the true value is from `low` to `high`."""

    value: float
    low: float
    high: float
    unit: ClassVar[Unit | None] = None
    slack: ClassVar[float] = 0
    """A margin of this much is tight, however small the value."""
    leeway: ClassVar[float] = 0.2
    """And so is this share of it."""

    @classmethod
    def exactly(cls, value: float, *shown: Signal) -> Self:
        return cls(value, value, value, shown=shown)

    @property
    def margin(self) -> float:
        """How far off the value may be."""
        return max(self.value - self.low, self.high - self.value)

    @property
    def is_tight(self) -> bool:
        return self.margin <= max(self.slack, self.leeway * abs(self.value)) + INSTANT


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


class Area(Percent):
    """An outline is far less exact than a time, and is still worth stating."""

    leeway = 0.4


@dataclass(frozen=True)
class Moment(Quantity):
    is_end: bool = False
    """Spans are half-open, so what ends at this moment is found just before it."""
    unit: ClassVar[Unit | None] = "seconds"

    @property
    def is_tight(self) -> bool:
        return self.margin <= 60


Amount = TypeVar("Amount", Duration, Percent, Number)
Ordered = TypeVar("Ordered", Moment, Duration, Percent, Number)
"""In a signature, each stands for the same one of its types throughout."""


class Piece(NamedTuple):
    start: float
    end: float
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Series:
    """A percentage at each moment. It may be anything in `unknown`, and has none elsewhere."""

    pieces: tuple[Piece, ...]
    unknown: Spans
    source: Signal
    kind: type[Percent] = Percent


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
    are_named: bool = False
    """Each was asked for by name, so one that never appears still takes part in a ranking."""
    are_absent: bool = False
    """They were chosen for not appearing, so they are counted as they are."""

    @property
    def candidates(self) -> tuple[Term, ...]:
        """Each label that is or may be among them, once."""
        return tuple(dict.fromkeys(self.terms + self.maybe))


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
    length: Duration


@dataclass(frozen=True)
class Standing(Measured):
    """A measure of this case, beside the same in others."""

    own: Quantity
    others: tuple[float, ...]


@dataclass(frozen=True)
class Detail(Measured):
    """One of a case's details, such as its surgeon."""

    key: str
    value: str | float


class Refusal:
    """The type of an operator that never gives a value."""
