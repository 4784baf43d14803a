"""A case's analysis, as numbered runs. Only the newest run may report, so cancelling or retrying outdates a job."""

from dataclasses import dataclass
from typing import Any, get_args

from sqlalchemy import ColumnElement, func, select, update

from memory_store import tables
from memory_store.cases import Status
from memory_store.database import Database

_c = tables.cases.c
_OPEN = _c.status.in_(["queued", "analyzing"])


@dataclass(frozen=True)
class Run:
    case_id: str
    number: int


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self, case_id: str) -> Run | None:
        """None unless the case is queued or being analysed."""
        return next(iter(self._open(_c.id == case_id)), None)

    def unfinished(self, created_before: float) -> list[Run]:
        """Oldest first."""
        return self._open(_c.created_at < created_before)

    def report(self, run: Run, /, **changes: Any) -> bool:
        """Update the case. False if it was cancelled, deleted or started anew in the meantime."""
        return self._update(changes, _c.id == run.case_id, _c.run == run.number, _OPEN)

    def requeue(self, run: Run) -> bool:
        """Follow a run whose job ended early with a new one."""
        return self.report(run, run=run.number + 1, status="queued")

    def restart(self, case_id: str) -> None:
        """Queue a finished or failed case again."""
        self._update({"run": _c.run + 1, "status": "queued", "error": None}, _c.id == case_id, ~_OPEN)

    def counts(self) -> dict[Status, int]:
        with self._database.read() as connection:
            rows = connection.execute(select(_c.status, func.count()).group_by(_c.status)).all()
        return dict.fromkeys(get_args(Status), 0) | dict(rows)

    def _open(self, condition: ColumnElement[bool]) -> list[Run]:
        query = select(_c.id, _c.run).where(_OPEN, condition).order_by(_c.created_at)
        with self._database.read() as connection:
            return [Run(*row) for row in connection.execute(query)]

    def _update(self, changes: dict[str, Any], *conditions: ColumnElement[bool]) -> bool:
        with self._database.write() as connection:
            return bool(connection.execute(update(tables.cases).where(*conditions).values(changes)).rowcount)
