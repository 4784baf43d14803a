"""Deletes a case wholly or not at all, also on a full disk, and without holding up other writers.

One transaction removes the case and leaves a marker. What follows cannot be part of a transaction, so any process
that finds the marker carries it out: the footage goes, and then the remains in SQLite's log.
"""

import threading
from contextlib import suppress

from sqlalchemy import Connection, Integer, Table, delete, insert, literal_column, select

from memory_store import tables
from memory_store.database import Database, NoRoomError
from memory_store.media import Media
from memory_store.ownership import case_tables, of_case
from memory_store.sqlite import SqliteFile
from perception.errors import BackendError

_DELETED, _REMAINS = "deleted:", "remains:"
_RETRY_SECONDS = 1.0
_BATCH = 1024
_name = tables.markers.c.name


class Deletions:
    def __init__(self, database: Database, media: Media) -> None:
        self._database, self._media = database, media
        self._closed, self._lock = threading.Event(), threading.Lock()
        self._retrying: threading.Thread | None = None
        if database.file:
            database.file.keep_reserve()

    def delete(self, case_id: str) -> None:
        self._media.exists(case_id)  # If storage is down, the case stays as it is.
        self._strike_off(case_id)
        failure = None
        try:
            self._media.delete_case(case_id)
        except BackendError as error:
            failure = f"The case is deleted, and its footage will be removed as soon as that works. {error}"
        with self._lock:
            if not self._swept() and not self._retrying:
                self._retrying = threading.Thread(target=self._retry, name="deletions", daemon=True)
                self._retrying.start()
        if failure:
            raise BackendError(failure)

    def sweep(self) -> bool:
        """Carry on with the deletions of any process. False while a reader keeps remains in the log."""
        file = self._database.file
        for case_id in self._marked(_DELETED):
            self._media.delete_case(case_id)
            if file:
                for table in reversed(case_tables()[1:]):
                    self._purge(file, table, case_id)
            with self._database.write() as connection:
                _unmark(connection, _DELETED + case_id)
                if file:
                    _mark(connection, _REMAINS + case_id)
        if file and (remains := self._marked(_REMAINS)):
            if not file.empty_log():
                return False
            with self._database.write() as connection:
                _unmark(connection, *(_REMAINS + case_id for case_id in remains))
            file.keep_reserve()
        return True

    def close(self) -> None:
        self._closed.set()
        if thread := self._retrying:
            thread.join()

    def _strike_off(self, case_id: str) -> None:
        """SQLite logs each page that it changes. Without room for that, the evidence waits for the footage's."""
        file, cascade = self._database.file, True
        while True:
            try:
                with self._database.write(cascade=cascade) as connection:
                    connection.execute(delete(tables.cases).where(tables.cases.c.id == case_id))
                    _mark(connection, _DELETED + case_id)
                return
            except NoRoomError:
                if not file or not (cascade or file.make_room()):
                    raise
                file.empty_log()
                cascade = False

    def _purge(self, file: SqliteFile, table: Table, case_id: str) -> None:
        """In batches that fit the room there is."""
        batch, row = _BATCH, literal_column("rowid", type_=Integer)
        while True:
            rows = select(row).select_from(table).where(of_case(table, case_id)).limit(batch).correlate(None)
            try:
                with self._database.write() as connection:
                    count = connection.execute(delete(table).where(row.in_(rows))).rowcount
                if count < batch:
                    return
            except NoRoomError:
                if batch == 1 and not file.make_room():
                    raise
                batch = max(1, batch // 4)
            file.empty_log()

    def _marked(self, prefix: str) -> list[str]:
        with self._database.read() as connection:
            names = connection.scalars(select(_name).where(_name.startswith(prefix)))
            return [name.removeprefix(prefix) for name in names]

    def _swept(self) -> bool:
        with suppress(BackendError):
            return self.sweep()
        return False

    def _retry(self) -> None:
        while not self._closed.wait(_RETRY_SECONDS):
            with self._lock:
                if self._swept():
                    self._retrying = None
                    return


def _mark(connection: Connection, name: str) -> None:
    _unmark(connection, name)
    connection.execute(insert(tables.markers).values(name=name))


def _unmark(connection: Connection, *names: str) -> None:
    connection.execute(delete(tables.markers).where(_name.in_(names)))
