"""A case as one question sees it."""

import re
from collections.abc import Iterable

from memory_store.timeline import Lane, Timeline
from perception.spans import Spans
from skills.lexicon import Lexicon, Term, lexicon_for
from skills.observation import Observation, UnavailableError, UnclearError
from skills.provider import EvidenceProvider, Served

INSTANT = 1e-3
"""A moment is looked up as a span this long."""

REFERENCE = re.compile(r"\$(\d{1,3})")


class CaseView:
    """The timeline up to the question's "now", and the results of the skills called so far."""

    def __init__(self, provider: EvidenceProvider, at: float | None = None) -> None:
        self.provider = provider
        self.store = provider.store
        self.timeline: Timeline = self.store.timeline(provider.case_id)
        self.now = self.timeline.duration if at is None else min(at, self.timeline.duration)
        # The frame on show at `now` belongs to the present.
        self.horizon = min(self.now + INSTANT, self.timeline.duration)
        self.results: list[Observation] = []
        self.served: Served = "memory"

    @property
    def lexicon(self) -> Lexicon:
        return lexicon_for(self.timeline.labels)

    @property
    def is_still(self) -> bool:
        """A single picture is stored as one second, all of which is the same moment."""
        return self.timeline.duration <= 1

    def require(self, terms: Iterable[Term], window: Spans) -> None:
        """Have the tasks of these terms analysed over the window."""
        wanted = sorted({term.task for term in terms if not self._is_labelled(term, window)})
        if wanted and window:
            served = self.provider.ensure(wanted, window.start, window.end)
            self.served = max(self.served, served, key=("memory", "perception", "partial").index)
            self.timeline = self.store.timeline(self.provider.case_id)

    def _is_labelled(self, term: Term, window: Spans) -> bool:
        """Whether imported labels leave the pack nothing to add, give or take their last seconds."""
        imported = (
            Spans(run for v in lane.verdicts if v.source.kind != "pack" for run in v.seen) for lane in self.lanes(term)
        )
        return all((window - seen).duration <= 0.01 * window.duration for seen in imported)

    def lanes(self, term: Term) -> list[Lane]:
        return [self.timeline.lane(term.task, label) for label in term.labels]

    def instant(self, time: float) -> Spans:
        start = min(time, self.horizon - INSTANT)
        return Spans.of(start, start + INSTANT)

    def result(self, text: str) -> Observation | None:
        """The earlier result that `$1`, `$2` and so on stand for; None for any other text."""
        found = REFERENCE.fullmatch(text.strip())
        if found is None:
            return None
        if not 1 <= int(found[1]) <= len(self.results):
            raise UnclearError(f"There is no result {text} to build on.")
        result = self.results[int(found[1]) - 1]
        if result.status != "answered":
            raise (UnclearError if result.status == "unclear" else UnavailableError)(result.text)
        return result
