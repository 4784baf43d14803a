"""A reviewer's corrections. Each is a source of its own that outranks the others, so undoing one is removing it."""

import builtins
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, Field

from memory_store import boundaries, edits
from memory_store.cases import select_case
from memory_store.sources import Source, free_name, insert_source
from memory_store.statements import Statement
from memory_store.store import Store
from memory_store.timeline import Timeline
from perception.errors import NotFoundError
from perception.evidence import PHASE
from perception.spans import Span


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
    claims: list[Claim] = Field(description="Those that still stand. A later correction of a span replaces them.")


class Corrections:
    """The corrections of one case. `edits` and `boundaries` say what each kind states."""

    def __init__(self, store: Store, case_id: str) -> None:
        self._store, self._case_id = store, case_id

    def list(self) -> builtins.list[Correction]:
        return corrections_of(self._store.timeline(self._case_id))

    def add(self, task: str, label: str, start: float, end: float) -> Correction:
        return self._make(edits.add, task, label, (start, end))

    def merge(self, task: str, label: str, start: float, end: float) -> Correction:
        return self._make(edits.merge, task, label, (start, end))

    def reject(self, task: str, label: str, start: float, end: float) -> Correction:
        return self._make(edits.reject, task, label, (start, end))

    def confirm(self, task: str, label: str, start: float, end: float) -> Correction:
        return self._make(edits.confirm, task, label, (start, end))

    def relabel(self, task: str, label: str, start: float, end: float, to: str) -> Correction:
        return self._make(edits.relabel, self._store, task, label, (start, end), to)

    def review(self, task: str | None, label: str | None, start: float, end: float) -> Correction:
        return self._make(edits.review, task, label, (start, end))

    def resize(self, task: str, label: str, start: float, end: float, to: Span) -> Correction:
        return self._make(boundaries.resize, task, label, (start, end), to)

    def move_boundary(self, at: float, to: float, task: str = PHASE) -> Correction:
        return self._make(boundaries.move_boundary, task, at, to)

    def undo(self, correction_id: int) -> Correction:
        timeline = self._store.timeline(self._case_id)
        for source, correction in zip(timeline.sources, corrections_of(timeline), strict=False):
            if source.id == correction_id:
                self._store.sources.remove(source)
                return correction
        raise NotFoundError(f"This case has no correction {correction_id}.")

    def _make(self, edit: Callable[..., Statement], *arguments: Any) -> Correction:
        """An edit is stored only on the very timeline that it read. If someone else came first, it reads theirs."""
        while True:
            timeline = self._store.timeline(self._case_id)
            statement = edit(timeline, *arguments)
            with self._store.database.write() as connection:
                if select_case(connection, self._case_id, lock=True).revision == timeline.revision:
                    name = free_name(connection, self._case_id, "correction", statement.description)
                    source = insert_source(connection, self._case_id, "correction", name, statement.evidence, None)
                    break
        return _correction(source, _claims(self._store.timeline(self._case_id)))


def corrections_of(timeline: Timeline) -> list[Correction]:
    """Newest first."""
    claims = _claims(timeline)
    return [_correction(source, claims) for source in timeline.sources if source.kind == "correction"]


def _correction(source: Source, claims: dict[int, list[Claim]]) -> Correction:
    return Correction(id=source.id, description=source.name, created_at=source.created_at, claims=claims[source.id])


def _claims(timeline: Timeline) -> dict[int, list[Claim]]:
    """By the id of their correction."""
    claims: dict[int, list[Claim]] = defaultdict(list)
    tasks = {task for source in timeline.sources if source.kind == "correction" for task in source.labels}
    for lane in (lane for task in timeline.labels if task in tasks for lane in timeline.lanes(task)):
        for verdict in (verdict for verdict in lane.verdicts if verdict.source.kind == "correction"):
            claims[verdict.source.id] += [
                Claim(task=lane.task, label=lane.label, start=start, end=end, present=present)
                for present, spans in ((True, verdict.present), (False, verdict.seen - verdict.present))
                for start, end in spans
            ]
    return claims
