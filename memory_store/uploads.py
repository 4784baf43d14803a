"""Footage on its way in. It belongs to a case in the end or is removed, even if the process is killed midway."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete, insert, select

from memory_store import tables
from memory_store.cases import Case, insert_case, new_id, select_case
from memory_store.database import Database
from memory_store.locks import Locks
from memory_store.media import Media
from perception.errors import BackendError

_PREFIX = "upload:"
_name = tables.markers.c.name


class Uploads:
    def __init__(self, database: Database, media: Media, locks: Locks) -> None:
        self._database, self._media, self._locks = database, media, locks

    @contextmanager
    def begin(self) -> Iterator[str]:
        """Gives the id of a future case. Media stored under it outlives the block only if `commit` adds that case."""
        case_id = new_id()
        with self._locks.hold(_PREFIX + case_id):
            with self._database.write() as connection:
                connection.execute(insert(tables.markers).values(name=_PREFIX + case_id))
            try:
                yield case_id
            finally:
                with suppress(BackendError):  # A later sweep gets it.
                    self._discard(_PREFIX + case_id)

    def commit(self, case: Case) -> Case:
        """Add the case, or return the one that has its fingerprint already."""
        c = tables.cases.c
        with self._database.write() as connection:
            if connection.dialect.name == "postgresql":  # SQLite has one writer at a time anyway.
                connection.exec_driver_sql("LOCK TABLE markers IN EXCLUSIVE MODE")
            if twin := connection.scalar(select(c.id).where(c.fingerprint == case.fingerprint)):
                return select_case(connection, twin)
            insert_case(connection, case)
            connection.execute(delete(tables.markers).where(_name == _PREFIX + case.id))
        return case

    def sweep(self) -> None:
        """Remove what the uploads of dead processes left behind."""
        with self._database.read() as connection:
            markers = connection.scalars(select(_name).where(_name.startswith(_PREFIX))).all()
        for marker in markers:
            if not self._locks.is_held(marker):
                self._discard(marker)

    def _discard(self, marker: str) -> None:
        with self._database.read() as connection:
            if not connection.scalar(select(_name).where(_name == marker)):
                return
        self._media.delete_case(marker.removeprefix(_PREFIX))
        with self._database.write() as connection:
            connection.execute(delete(tables.markers).where(_name == marker))
