"""One label's history in a case, and the source that decides each part of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memory_store.sources import Source
from perception.agreement import Bands
from perception.evidence import Finding, Interval, Label
from perception.spans import Spans


@dataclass(frozen=True)
class Verdict:
    """The part of a label's history that one source decides."""

    source: Source
    label: Label
    looked: Spans
    seen: Spans
    present: Spans
    unsure: Spans
    findings: Sequence[Finding]
    stated: Bands
    """All that the source says of the label, also where another outranks it."""


@dataclass(frozen=True)
class Lane:
    """A label's history. It is absent where it was `seen` and is not `present`, and unknown elsewhere.

    `unsure` is the part of the unknown time that a model looked at, and that a reviewer can settle.
    """

    task: str
    label: str
    verdicts: Sequence[Verdict]
    uncorrected: "Lane | None" = None
    """The lane without corrections, if any bear on it."""

    @cached_property
    def looked(self) -> Spans:
        return Spans(run for verdict in self.verdicts for run in verdict.looked)

    @cached_property
    def seen(self) -> Spans:
        return Spans(run for verdict in self.verdicts for run in verdict.seen)

    @cached_property
    def present(self) -> Spans:
        return Spans(run for verdict in self.verdicts for run in verdict.present)

    @cached_property
    def unsure(self) -> Spans:
        return Spans(run for verdict in self.verdicts for run in verdict.unsure)

    @cached_property
    def leaning(self) -> Spans:
        """The unsure time in which it is likelier than not."""
        likely = (v.unsure & Spans((f.start, f.end) for f in v.findings if f.score >= 0.5) for v in self.verdicts)
        return Spans(run for spans in likely for run in spans) if self.unsure else Spans()

    @cached_property
    def bands(self) -> Bands:
        return Bands(self.seen | self.unsure, self.present, self.unsure)

    @cached_property
    def reviewed(self) -> Spans:
        """Where a correction decides, whether or not it agrees with what lies under it."""
        return Spans(run for verdict in self.verdicts if verdict.source.kind == "correction" for run in verdict.seen)

    @cached_property
    def edited(self) -> Spans:
        """Where corrections add the label or take it away, which they also do through what it rests on."""
        return _differing(self.present, self.uncorrected.present) if self.uncorrected else Spans()

    @cached_property
    def corrected(self) -> Spans:
        """Where corrections change what is known of it."""
        return self.edited | _differing(self.seen, self.uncorrected.seen) if self.uncorrected else Spans()

    def intervals(self, within: Spans | None = None, *, unsure: bool = False) -> list[Interval]:
        """Its episodes, or else its `unsure` spans. One that several sources make up is in the name of the first."""
        runs = self.unsure if unsure else self.present
        shares = [(v.source.title, spans) for v in self.verdicts if (spans := v.unsure if unsure else v.present)]
        return [
            Interval(self.task, self.label, *run, next(title for title, spans in shares if spans.within(*run)), unsure)
            for run in (runs if within is None else runs & within)
        ]

    def best_score(self, within: Spans) -> float:
        own = ((f, v.looked) for v in self.verdicts for f in v.findings if within.within(f.start, f.end))
        return max((f.score for f, looked in own if looked.within(f.start, f.end)), default=0.0)


def _differing(one: Spans, other: Spans) -> Spans:
    return (one - other) | (other - one)
