"""A case as one question sees it: the timeline up to the question's "now", with each label as a signal."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import and_

from memory_store.lanes import Lane
from memory_store.timeline import Timeline
from perception.agreement import tasks_under
from perception.spans import NEVER, Spans
from skills.lexicon import Lexicon, Term, lexicon_for
from skills.provider import EvidenceProvider, Served
from skills.types import INSTANT, Names, Signal

_LAST_SAMPLE = 2.0
"""Labels often end a sample or two before their footage does."""


class CaseView:
    def __init__(
        self, provider: EvidenceProvider, at: float | None = None, check: Callable[[], None] = lambda: None
    ) -> None:
        """`check` is called between pieces of work, and raises to stop them."""
        self.provider, self.store, self.check = provider, provider.store, check
        self.timeline: Timeline = self._read()
        self.now = self.timeline.duration if at is None else min(at, self.timeline.duration)
        self.is_cut = self.now < self.timeline.duration
        # The frame on show at `now` belongs to the present.
        self.whole = Spans.of(0, min(self.now + INSTANT, self.timeline.duration))
        self.served: Served = "memory"
        self.used: dict[Term, Spans] = {}
        """Where each label has been looked at."""
        self.without_outline = NEVER
        """Where a box or mask was looked for, and the evidence only says that the thing was in view."""
        self.has_rough_outlines = False
        """Whether a box or mask that was used has a margin of error."""

    def _read(self) -> Timeline:
        return self.store.timeline(self.provider.case_id, self.provider.procedure)

    @property
    def lexicon(self) -> Lexicon:
        return lexicon_for(self.timeline.labels)

    @property
    def is_still(self) -> bool:
        """A single picture is stored as one second, all of which is the same moment."""
        return self.timeline.duration <= 1

    def lanes(self, term: Term) -> list[Lane]:
        return [self.timeline.lane(term.task, label) for label in term.labels]

    def unsure(self) -> dict[Term, Spans]:
        """Of the labels and the time that the query has looked at, what a model is unsure of."""
        found = {term: self._unsure(term) & window for term, window in self.used.items()}
        return {term: spans for term, spans in found.items() if spans}

    def _unsure(self, term: Term) -> Spans:
        lanes = self.lanes(term)
        unsure = Spans.union(lane.unsure for lane in lanes)
        return unsure - Spans.union(lane.present for lane in lanes) if len(lanes) > 1 else unsure

    def instant(self, time: float) -> Spans:
        start = max(0, min(time, self.whole.end - INSTANT))
        return Spans.of(start, start + INSTANT)

    def signal(self, term: Term, window: Spans) -> Signal:
        """A label, which is analysed first if the window lacks it.

        Unusable time shows nothing new, so it does not make every "no" unknown: only what is present at its edge may
        have gone on through it. A window that is mostly unusable rules nothing out. Likewise, unsure time at the edge
        of an episode can only make that episode longer.
        """
        if term.needs_all:
            return reduce(and_, (self.signal(part, window) for part in term.parts))
        self.check()
        self.require([term], window)
        self.used[term] = self.used.get(term, NEVER) | window
        lanes = self.lanes(term)
        present = Spans.union(lane.present for lane in lanes)
        unseen = self.whole - reduce(and_, (lane.seen for lane in lanes)) - present
        present &= self.whole
        if not unseen:
            return Signal(present, present, (term,))
        blind = self._blind(term.task) & unseen
        if 2 * (blind & window).duration > window.duration:
            blind = Spans()
        possible = present | unseen - blind
        blind = blind.touching(possible, INSTANT)
        unsure = self._unsure(term) & self.whole
        edges = unsure.touching(present, INSTANT)
        leaning = Spans.union(lane.leaning for lane in lanes) & (unsure if len(lanes) > 1 else self.whole)
        return Signal(present, possible | blind, (term,), blind=blind | edges, unsure=unsure, leaning=leaning)

    def any_of(self, names: Names, window: Spans) -> Signal:
        if len(names.terms) == 1 and not names.maybe:
            return self.signal(names.terms[0], window)
        self.require(names.candidates, window)
        doubtful = (Signal(Spans(), self.signal(term, window).possible, (term,)) for term in names.maybe)
        return Signal.any([*(self.signal(term, window) for term in dict.fromkeys(names.terms)), *doubtful])

    def _blind(self, task: str) -> Spans:
        """Where there was nothing to see."""
        seen, end = self.timeline.spans(task, "seen"), self.timeline.duration
        blind = self.timeline.spans(task, "unusable") - seen
        if seen and end - seen.end <= min(_LAST_SAMPLE, 0.01 * end):
            blind |= Spans.of(seen.end, end) - self.timeline.spans(task, "failed")
        return blind

    def require(self, terms: Iterable[Term], window: Spans) -> None:
        """Have what these terms rest on analysed over the window, where no label file or reviewer has spoken."""
        labels = [(term.task, label) for term in terms if not self._is_labelled(term, window) for label in term.labels]
        if wanted := sorted(tasks_under(labels, self.timeline.labels)):
            self.analyse(wanted, window)

    def analyse(self, tasks: Sequence[str], window: Spans) -> None:
        if window:
            served = self.provider.ensure(tasks, window.start, window.end)
            self.served = max(self.served, served, key=("memory", "perception", "partial").index)
            self.timeline = self._read()

    def _is_labelled(self, term: Term, window: Spans) -> bool:
        if not (window := window - self.used.get(term, Spans())):
            return True
        imported = (
            Spans(run for v in lane.verdicts if v.source.kind != "pack" for run in v.seen) for lane in self.lanes(term)
        )
        return all(seen and not window - seen - self._blind(term.task) for seen in imported)
