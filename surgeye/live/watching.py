"""Pins watches to a live case, and marks the moments at which they turn true."""

import time
from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from memory_store.store import Store
from memory_store.watches import Watch
from perception.errors import InputError
from perception.manifest import Manifest
from perception.stage import Picture
from skills.check import check
from skills.errors import AmbiguousError, QueryError
from skills.evaluate import unknown_terms
from skills.outcome import Outcome
from skills.provider import StoredEvidence
from skills.query import run_query
from skills.render import reading
from skills.types import Truth
from skills.view import CaseView
from skills.withheld import lexicon_for_model

AUTHOR = "Watch"
MAX_MARKS = 200
_DOUBT_SECONDS = 30.0
"""A watch that is only in doubt for less than this has not stopped being true, and is not marked again."""
_REST = 4
"""Evaluating the watches is followed by this many times as long without."""
_CAUGHT_UP = 4
"""Of the samples that came meanwhile, so many of the newest are checked."""


def pin(store: Store, case_id: str, text: str) -> Watch:
    """It may name labels that are withheld until the procedure is recognised, but none that the case cannot have."""
    view = CaseView(StoredEvidence(store, case_id))
    if not view.timeline.sources:
        raise InputError("The analysis of this feed has not begun, so its labels are not known yet.")
    lexicon = lexicon_for_model(view)
    try:
        query = check(text, lexicon, {})
    except AmbiguousError as error:
        raise QueryError(f"`{error.name}` could be any of: {', '.join(error.options)}.") from None
    if query.type is not Truth:
        raise QueryError("A watch needs a query that gives yes or no, such as `seen(clipper, at=now)`.")
    if missing := [term for node in query.walk() for term in unknown_terms(node)]:
        raise QueryError(lexicon.lacking(missing))
    return store.watches.add(Watch(case_id=case_id, query=str(query), reading=reading(query)))


class Watcher:
    def __init__(self, store: Store, case_id: str, manifest: Manifest) -> None:
        self._store, self._provider = store, StoredEvidence(store, case_id, manifest=manifest)
        self._true_at: dict[str, float] = {}
        """For each watch that has not been false since, when it was last true."""
        self._unchecked: deque[Picture] = deque(maxlen=_CAUGHT_UP)
        self._due = 0.0

    def add(self, pictures: Iterable[Picture]) -> None:
        """Samples whose evidence is stored."""
        self._unchecked += (replace(picture, image=None) for picture in pictures)

    def check(self) -> None:
        """Evaluate each watch as of each of those samples, unless it is resting."""
        if not self._unchecked or (began := time.monotonic()) < self._due:
            return
        pictures = list(self._unchecked)
        self._unchecked.clear()
        for watch in self._store.watches.list(self._provider.case_id):
            if watch.value:  # As an earlier follower left it.
                self._true_at.setdefault(watch.id, pictures[0].start)
            marks = list(watch.marks)
            for picture in pictures:
                outcome = self._evaluate(watch, picture.start)
                value = outcome.value if isinstance(outcome.value, bool) else None
                if self._turns_true(watch, value, picture) and len(marks) < MAX_MARKS:
                    marks.append(picture.start)
                    self._store.notes.add(watch.case_id, picture.start, outcome.text[:1000], AUTHOR)
            self._store.watches.update(watch.id, value=value, text=outcome.text, marks=marks)
        self._due = began + (1 + _REST) * (time.monotonic() - began)

    def _evaluate(self, watch: Watch, now: float) -> Outcome:
        try:
            return run_query(CaseView(self._provider, now), watch.query)
        except QueryError as error:  # The case's labels changed with its procedure.
            return Outcome(str(error), "unavailable")

    def _turns_true(self, watch: Watch, value: bool | None, picture: Picture) -> bool:
        was_true = watch.id in self._true_at
        if value:
            self._true_at[watch.id] = picture.end
        elif was_true and (value is False or picture.end - self._true_at[watch.id] > _DOUBT_SECONDS):
            del self._true_at[watch.id]
        return bool(value) and not was_true
