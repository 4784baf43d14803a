"""A reviewer's corrections. Each is a source of its own that outranks the others, so undoing one is removing it."""

import builtins
from collections.abc import Mapping, Sequence
from math import inf

from pydantic import BaseModel

from memory_store.sources import Source
from memory_store.store import Store
from memory_store.timeline import Timeline
from perception.agreement import grounds_of
from perception.errors import InputError, NotFoundError
from perception.evidence import PHASE, Coverage, Evidence, Finding, Label
from perception.spans import EPSILON, Spans, clock
from perception.vocabulary import title

STAGES = (PHASE, "step")
"""Tasks with one label at a time, whose episodes meet at boundaries."""

_NEAR = 1.0
"""People name a boundary by the whole second that a clock shows."""
_TOUCHING = 10 * EPSILON


class Claim(BaseModel):
    """What a correction says about one label."""

    task: str
    label: str
    start: float
    end: float
    present: bool


class Correction(BaseModel):
    id: int
    description: str
    created_at: float
    claims: list[Claim]


class Corrections:
    """The corrections of one case."""

    def __init__(self, store: Store, case_id: str) -> None:
        self._store, self._case_id = store, case_id

    def list(self) -> builtins.list[Correction]:
        """Newest first."""
        timeline = self._store.timeline(self._case_id)
        return [self._read(source, timeline) for source in timeline.sources if source.kind == "correction"]

    def move_boundary(self, at: float, to: float, task: str = PHASE) -> Correction:
        """Move the change of phase at `at`. It can go as far as the next boundary, which removes that episode.

        Where the time between two phases is unsure, all of it is their boundary, and the move settles it.
        """
        timeline = self._store.timeline(self._case_id)
        if task not in STAGES:
            raise InputError(f"Only a {' or '.join(STAGES)} has boundaries to move.")
        episodes = [(lane.label, *run) for lane in timeline.lanes(task) for run in lane.present]
        unsure = Spans(run for lane in timeline.lanes(task) for run in lane.unsure)
        unsure -= Spans((start, end) for _, start, end in episodes)
        edges = {time for _, *run in episodes for time in run}
        sharp = ((time, time) for time in edges if not unsure.within(time - _TOUCHING, time + _TOUCHING))
        boundaries = sorted([*unsure, *sharp])
        first, last = min(boundaries, key=lambda each: max(each[0] - at, at - each[1]), default=(inf, inf))
        before = next((label for label, _, end in episodes if abs(end - first) <= EPSILON), None)
        after = next((label for label, start, _ in episodes if abs(start - last) <= EPSILON), None)
        if not first - _NEAR < at < last + _NEAR or not (before or after):
            raise InputError(f"There is no {task} boundary at {clock(at)}.")
        rivals = (lane for lane in timeline.lanes(task) if lane.label not in (before, after))
        if before and after and (third := next((lane for lane in rivals if lane.leaning.within(first, last)), None)):
            raise InputError(f"There may be {_words(third.label)} at that boundary. Confirm or reject it first.")
        earliest = max((time for time in edges if time < first - EPSILON), default=0.0)
        latest = min((time for time in edges if time > last + EPSILON), default=timeline.duration)
        if not earliest <= to <= latest:
            raise InputError(f"That boundary can move between {clock(earliest)} and {clock(latest)}.")
        sides = (before, Spans.of(first, to)), (after, Spans.of(to, last))
        if not (changed := sides[0][1] | sides[1][1]):
            raise InputError(f"The boundary is at {clock(to)} already.")
        moved = f"Start of {_words(after)}" if after else f"End of {_words(str(before))}"
        change = f"moved from {clock(first)} to {clock(to)}" if first == last else f"set to {clock(to)}"
        found = [Finding(task, label, *span) for label, spans in sides if label for span in spans]
        # Ruling out every other label keeps one at a time, whatever is undone or analysed again underneath.
        return self._add(f"{moved} {change}", {task: timeline.labels[task]}, changed, found)

    def reject(self, task: str, label: str, start: float, end: float) -> Correction:
        """Say that a label is absent wherever it was found, or is unsure, in a span."""
        lane = self._store.timeline(self._case_id).lane(task, label)
        if not (found := (lane.present | lane.unsure) & Spans.of(start, end)):
            raise InputError(f"There is no finding of {label[:80]!r} from {clock(start)} to {clock(end)} to reject.")
        description = f"Rejected {_words(label)} from {clock(found.start)} to {clock(found.end)}"
        return self._add(description, {task: [label]}, found)

    def confirm(self, task: str, label: str, start: float, end: float) -> Correction:
        """Say that a label is present wherever it is unsure in a span, and so is the instrument that it needs."""
        timeline = self._store.timeline(self._case_id)
        if not (found := timeline.lane(task, label).unsure & Spans.of(start, end)):
            raise InputError(f"Nothing is unsure about {label[:80]!r} from {clock(start)} to {clock(end)}.")
        claimed = [(task, label)]
        while len(grounds := grounds_of(*claimed[-1], timeline.labels)) == 1:
            claimed += grounds
        labels = {task: timeline.labels[task] if task in STAGES else [label] for task, label in claimed}
        description = f"Confirmed {_words(label)} from {clock(found.start)} to {clock(found.end)}"
        return self._add(description, labels, found, [Finding(*claim, *span) for claim in claimed for span in found])

    def undo(self, correction_id: int) -> Correction:
        for source in self._store.sources.of(self._case_id):
            if (source.kind, source.id) == ("correction", correction_id):
                correction = self._read(source)
                self._store.sources.remove(source)
                return correction
        raise NotFoundError(f"This case has no correction {correction_id}.")

    def _add(
        self, text: str, labels: Mapping[str, Sequence[str]], spans: Spans, present: Sequence[Finding] = ()
    ) -> Correction:
        """The labels are absent in the spans, but for what is `present`."""
        evidence = Evidence(
            labels={task: [Label(name) for name in names] for task, names in labels.items()},
            coverage=[Coverage(task, *span, label=name) for task in labels for name in labels[task] for span in spans],
            findings=[*present],
        )
        # A source is known by its name, and a boundary can be moved, moved back and moved again.
        taken = {source.name for source in self._store.sources.of(self._case_id)}
        names = (text, *(f"{text} ({count})" for count in range(2, len(taken) + 2)))
        name = next(name for name in names if name not in taken)
        return self._read(self._store.sources.add(self._case_id, "correction", name, evidence))

    def _read(self, source: Source, timeline: Timeline | None = None) -> Correction:
        """Its claims are those that still stand: a later correction of the same span replaces them."""
        timeline = timeline or self._store.timeline(self._case_id)
        claims = [
            Claim(task=task, label=label.name, start=start, end=end, present=present)
            for task, labels in source.labels.items()
            for label in labels
            for verdict in timeline.lane(task, label.name).verdicts
            if verdict.source.id == source.id
            for present, spans in ((True, verdict.present), (False, verdict.seen - verdict.present))
            for start, end in spans
        ]
        return Correction(id=source.id, description=source.name, created_at=source.created_at, claims=claims)


def _words(label: str) -> str:
    return " ".join(title(part) for part in label.split(","))
