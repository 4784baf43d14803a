"""Connections, transactions and migrations, alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from sqlite3 import Connection as SqliteConnection

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, func, make_url, select

from memory_store.sqlite import SqliteFile, is_damage, is_lack_of_room
from memory_store.tables import metadata
from perception.errors import BackendError, InputError

_MIGRATION_LOCK = 0x5E7E
_POSTGRES_DAMAGE = ("XX001", "XX002")


class NoRoomError(BackendError):
    """A SQLite file's disk is full."""


class Database:
    """A database at the newest schema."""

    def __init__(self, url: str | URL) -> None:
        self.engine = _engine(url)
        self.file = database_file(url)
        if self.file:
            self.file.check_not_emptied()
        self._sqlite = self.engine.dialect.name == "sqlite"
        # SQLite has one writer. Threads queue here in turn, where they would otherwise poll for its lock.
        self._writer: AbstractContextManager[object] = threading.RLock() if self._sqlite else nullcontext()
        while True:
            try:
                return self._migrate()
            except BackendError as error:
                self.close()
                # Even to be read, as before a deletion, a SQLite file needs some room beside it.
                if not (isinstance(error, NoRoomError) and self.file and self.file.make_room()):
                    raise

    def read(self) -> AbstractContextManager[Connection]:
        """One snapshot, so that a timeline is never half old and half new."""
        return self._transaction("BEGIN" if self._sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    @contextmanager
    def write(self, *, cascade: bool = True) -> Iterator[Connection]:
        """Without `cascade`, which only SQLite allows, deleting a row leaves the rows that belong to it."""
        # SQLite waits for another process's lock only when it is taken up front.
        with self._writer, self._transaction("BEGIN IMMEDIATE" if self._sqlite else None, cascade) as connection:
            yield connection

    def check(self, *, thorough: bool = False) -> None:
        """Read all that is stored, and raise a BackendError if some of it cannot be."""
        if self.file:
            self.file.check(thorough=thorough)
            return
        with self.read() as connection:
            for table in metadata.sorted_tables:
                connection.exec_driver_sql(f"SELECT max(length(t::text)) FROM {table.name} AS t")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, opening: str | None, cascade: bool = True) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                if not cascade:
                    connection.detach()  # So that nobody else gets it from the pool.
                    connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
                if opening:
                    connection.exec_driver_sql(opening)
                yield connection
        except (exc.IntegrityError, exc.ProgrammingError):
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            raise self._explain(getattr(error, "orig", error)) from error

    def _explain(self, error: BaseException) -> BackendError:
        cause = str(error).splitlines()[0]
        if self.file and is_damage(error):
            return self.file.damaged()
        if getattr(error, "sqlstate", None) in _POSTGRES_DAMAGE:
            return BackendError(f"The database is damaged: {cause}. Make a new one, and run `surgeye restore BACKUP`.")
        return (NoRoomError if is_lack_of_room(error) else BackendError)(f"The database is unavailable: {cause}")

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "memory_store:migrations")
        with self.write() as connection:
            if not self._sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise InputError(f"This database was written by a newer SurgEye: {error}") from error


def database_file(text: str | URL) -> SqliteFile | None:
    """None for PostgreSQL."""
    url, way_out = _url(text), "Stop SurgEye and run `surgeye restore BACKUP`, which sets the file aside."
    return SqliteFile(Path(str(url.database)), way_out) if url.get_backend_name() == "sqlite" else None


def _url(text: str | URL) -> URL:
    try:
        return make_url(text)
    except (exc.ArgumentError, ValueError) as error:
        raise InputError("The database URL should look like sqlite:///FILE or postgresql://HOST/NAME.") from error


def _engine(text: str | URL) -> Engine:
    url = _url(text)
    if url.get_backend_name() in ("postgresql", "postgres"):
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            pool_timeout=120,
            hide_parameters=True,
            connect_args={"connect_timeout": 5},
        )
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("The database must be a SQLite file or a PostgreSQL server.")
    Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        url, pool_size=10, max_overflow=-1, hide_parameters=True, connect_args={"timeout": 60, "isolation_level": None}
    )
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: SqliteConnection, _: object) -> None:
    for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
