"""One view of a case over all its sources: where each label is present, absent, unsure or unknown."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from memory_store.cases import Case
from memory_store.lanes import Lane, Verdict
from memory_store.sources import Kind, Source
from perception.agreement import Bands, agreed, grounds_of, ruled_out
from perception.evidence import PHASE, Coverage, CoverageState, Finding, Interval, Label
from perception.procedure import Procedure
from perception.spans import Spans

STAGES = (PHASE, "step")
"""Tasks with one label at a time, whose episodes meet at boundaries."""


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
        self._case, self.duration, self.revision = case, case.duration, case.revision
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
        self._staged: dict[tuple[int, str], Spans] = {}

    def only(self, *kinds: Kind) -> "Timeline":
        """The timeline as these kinds of source alone would have it."""
        part = Timeline(self._case, [source for source in self.sources if source.kind in kinds], (), ())
        part.procedure, part._coverage, part._findings = self.procedure, self._coverage, self._findings
        return part

    @cached_property
    def uncorrected(self) -> "Timeline":
        return self.only("import", "pack")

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
            verdicts = self._verdicts(task, label)
            is_corrected = any(verdict.source.kind == "correction" for verdict in verdicts) or any(
                self.lane(*ground).uncorrected for ground in grounds_of(task, label, self.labels)
            )
            beneath = self.uncorrected.lane(task, label) if is_corrected else None
            self._lanes[task, label] = Lane(task, label, verdicts, beneath)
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
        # A label that only a reviewer has added is unknown elsewhere, which must cast no doubt on a model's findings.
        known = self.uncorrected.labels
        for source, label in self._speakers(task, name):
            findings = self._findings.get((source.id, task), {}).get(name, [])
            stated = Bands.of(label or Label(name), findings, self._speaks_of(source, task, label))
            bands = stated.within(undecided)
            if source.kind == "pack":
                bands = agreed(task, name, bands, known, lambda *ground: self.lane(*ground).bands)
            else:  # People's labels need no support, and yield only to a later correction.
                bands = bands.without(self._rejected_since(source, grounds))
            seen = bands.looked - bands.unsure
            if label and not label.can_be_absent:
                seen &= ruled_out([self.lane(*ground).bands for ground in grounds_of(task, name, known)])
            decided = bands.looked, seen, bands.present, bands.unsure
            verdicts.append(Verdict(source, label or Label(name), *decided, findings, stated))
            undecided -= bands.looked
        return verdicts

    def _speakers(self, task: str, name: str) -> list[tuple[Source, Label | None]]:
        """The sources that know a label. A phase also yields to any source above those that has another phase."""
        found: list[tuple[Source, Label | None]] = []
        for source in reversed(self.sources):
            label = next((label for label in source.labels.get(task, []) if label.name == name), None)
            if label and self.procedure.allows(label):
                found.append((source, label))
            elif found and self._staged_by(source, task):
                found.append((source, None))
        return found[::-1]

    def _speaks_of(self, source: Source, task: str, label: Label | None) -> Spans:
        if label is None:
            return self._staged_by(source, task)
        own = (span for span in self._coverage.get((source.id, task), []) if span.label == label.name)
        looked = self._looked_at(source, task) | Spans((s.start, s.end) for s in own if s.state == "seen")
        return looked | self._staged_by(source, task)

    def _staged_by(self, source: Source, task: str) -> Spans:
        """Where the source asserts a phase or a step, and so rules out every other."""
        key = source.id, task
        if task not in STAGES or key not in self._findings:
            return Spans()
        if key not in self._staged:
            labels = [label for label in source.labels.get(task, []) if self.procedure.allows(label)]
            found = (Bands.of(label, self._findings[key].get(label.name, []), Spans()) for label in labels)
            self._staged[key] = Spans(run for bands in found for run in bands.present)
        return self._staged[key]

    def _rejected_since(self, source: Source, lanes: Sequence[Lane]) -> Spans:
        """Where the lanes are all absent, and a correction that outranks the source has a part in that."""
        if not any(lane.uncorrected for lane in lanes):
            return Spans()
        later = {each.id for each in self.sources[: self.sources.index(source)] if each.kind == "correction"}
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
