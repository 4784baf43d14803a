"""One view of a case over all its sources: where each label is present, absent, unsure or unknown."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from memory_store.cases import Case
from memory_store.sources import Source
from perception.agreement import Bands, agreed, grounds_of, ruled_out
from perception.evidence import PHASE, Coverage, CoverageState, Finding, Interval, Label
from perception.procedure import Procedure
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


@dataclass(frozen=True)
class Lane:
    """A label's history. It is absent where it was `seen` and is not `present`, and unknown elsewhere.

    `unsure` is the part of the unknown time that a model looked at, and that a reviewer can settle.
    """

    task: str
    label: str
    verdicts: Sequence[Verdict]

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
    def corrected(self) -> Spans:
        """Where a correction adds the label, or takes away what another source found."""
        corrections = [verdict for verdict in self.verdicts if verdict.source.kind == "correction"]
        if not corrections:
            return Spans()
        found = Spans((finding.start, finding.end) for verdict in self.verdicts for finding in verdict.findings)
        return found & Spans(run for verdict in corrections for run in verdict.seen)

    def intervals(self, within: Spans | None = None, *, unsure: bool = False) -> list[Interval]:
        """Where it is present, or else where it is `unsure`."""
        found = [
            Interval(self.task, self.label, start, end, verdict.source.title, unsure)
            for verdict in self.verdicts
            for spans in [verdict.unsure if unsure else verdict.present]
            for start, end in (spans if within is None else spans & within)
        ]
        return sorted(found, key=lambda interval: interval.start)

    def best_score(self, within: Spans) -> float:
        own = ((f, v.looked) for v in self.verdicts for f in v.findings if within.within(f.start, f.end))
        return max((f.score for f, looked in own if looked.within(f.start, f.end)), default=0.0)


@dataclass(frozen=True)
class CoveredSpan:
    """A stretch of a task's timeline. Time in none of these has not been analysed."""

    task: str
    start: float
    end: float
    state: Literal["seen", "unusable", "failed"]


class Timeline:
    """A snapshot of a case's evidence. Where sources overlap, the first in `sources` that looked decides."""

    def __init__(
        self,
        case: Case,
        sources: Sequence[Source],
        coverage: Iterable[tuple[int, Coverage]],
        findings: Iterable[tuple[int, Finding]],
    ) -> None:
        self.duration = case.duration
        assumed = next(filter(None, (source.procedure for source in sources)), None)
        self.procedure = Procedure.of(case.procedure, case.recognition, assumed)
        self.sources = sources
        self._coverage: dict[tuple[int, str], list[Coverage]] = defaultdict(list)
        self._findings: dict[tuple[int, str], dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
        for source_id, span in coverage:
            self._coverage[source_id, span.task].append(span)
        for source_id, finding in findings:
            self._findings[source_id, finding.task][finding.label].append(finding)
        self._lanes: dict[tuple[str, str], Lane] = {}
        self._looked: dict[tuple[int, str], Spans] = {}

    @cached_property
    def labels(self) -> dict[str, list[str]]:
        """By task, the labels that some source knows and that hold for the case's procedure."""
        known: dict[str, dict[str, None]] = defaultdict(dict)
        for source in reversed(self.sources):
            for task, labels in source.labels.items():
                known[task] |= {label.name: None for label in labels if self.procedure.allows(label)}
        return {task: list(names) for task, names in known.items() if names}

    @cached_property
    def withheld(self) -> dict[str, dict[str, Label]]:
        """By task and name, the labels that a source knows, but only for a procedure that this is not known to be."""
        found: dict[str, dict[str, Label]] = defaultdict(dict)
        for source in reversed(self.sources):
            for task, labels in source.labels.items():
                found[task] |= {label.name: label for label in labels if label.name not in self.labels.get(task, ())}
        return {task: labels for task, labels in found.items() if labels}

    @property
    def why_withheld(self) -> str | None:
        labels = [label for labels in self.withheld.values() for label in labels.values()]
        return self.procedure.why_not(labels) if labels else None

    def lane(self, task: str, label: str) -> Lane:
        if (task, label) not in self._lanes:
            self._lanes[task, label] = Lane(task, label, self._verdicts(task, label))
        return self._lanes[task, label]

    def lanes(self, task: str) -> list[Lane]:
        return [self.lane(task, label) for label in self.labels.get(task, [])]

    def spans(self, task: str, state: CoverageState) -> Spans:
        """Where any source reports this state for the task."""
        reports = (span for source in self.sources for span in self._coverage.get((source.id, task), []))
        return Spans((span.start, span.end) for span in reports if span.state == state and span.label is None)

    def intervals(self, *, unsure: bool = False) -> list[Interval]:
        lanes = (lane for task in self.labels for lane in self.lanes(task))
        found = [interval for lane in lanes for interval in lane.intervals(unsure=unsure)]
        return sorted(found, key=lambda interval: (interval.start, interval.task, interval.label))

    def coverage(self) -> list[CoveredSpan]:
        """Disjoint spans for each task: seen beats unusable, which beats failed."""
        covered = []
        states: tuple[CoverageState, ...] = ("seen", "unusable", "failed")
        for task in self.labels:
            settled = Spans()
            for state in states:
                spans = self.spans(task, state) - settled
                covered += [CoveredSpan(task, start, end, state) for start, end in spans]
                settled |= spans
        return sorted(covered, key=lambda span: (span.task, span.start))

    def _verdicts(self, task: str, name: str) -> list[Verdict]:
        verdicts = []
        undecided = Spans.of(0, self.duration)
        grounds = [self.lane(*ground) for ground in grounds_of(task, name, self.labels)]
        for source in self.sources:
            label = next((label for label in source.labels.get(task, []) if label.name == name), None)
            if label is None or not self.procedure.allows(label):
                continue
            findings = self._findings.get((source.id, task), {}).get(name, [])
            own = (span for span in self._coverage.get((source.id, task), []) if span.label == name)
            looked = self._looked_at(source, task) | Spans((s.start, s.end) for s in own if s.state == "seen")
            bands = Bands.of(label, findings, looked).within(undecided)
            if source.kind == "pack":
                bands = agreed(task, name, bands, self.labels, lambda *ground: self.lane(*ground).bands)
            else:  # People's labels need no support, and yield only to a later correction.
                bands = bands.without(self._rejected_since(source, grounds))
            seen = bands.looked - bands.unsure
            if not label.can_be_absent:
                seen &= ruled_out([lane.bands for lane in grounds])
            verdicts.append(Verdict(source, label, bands.looked, seen, bands.present, bands.unsure, findings))
            undecided -= bands.looked
        return verdicts

    def _rejected_since(self, source: Source, lanes: Sequence[Lane]) -> Spans:
        """Where the lanes are all absent, and a correction that outranks the source has a part in that."""
        later = {each.id for each in self.sources[: self.sources.index(source)] if each.kind == "correction"}
        if not later or not lanes:
            return Spans()
        grounds = [self.lane(*key) for lane in lanes for key in grounds_of(lane.task, lane.label, self.labels)]
        verdicts = (verdict for lane in (*lanes, *grounds) for verdict in lane.verdicts if verdict.source.id in later)
        return ruled_out([lane.bands for lane in lanes]) & Spans(run for v in verdicts for run in v.seen - v.present)

    def _looked_at(self, source: Source, task: str) -> Spans:
        """Where the source speaks for all of its labels."""
        key = source.id, task
        if key not in self._looked:
            spans = [(s.start, s.end) for s in self._coverage.get(key, []) if s.state == "seen" and s.label is None]
            if task == PHASE and source.kind == "pack":
                # A phase that runs on through unusable frames rules out the other phases there.
                spans += [(f.start, f.end) for found in self._findings.get(key, {}).values() for f in found]
            self._looked[key] = Spans(spans)
        return self._looked[key]
