"""Connections, transactions and migrations, alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from sqlite3 import Connection as SqliteConnection

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, create_engine, event, exc, func, make_url, select

from perception.errors import BackendError, InputError

_MIGRATION_LOCK = 0x5E7E


class Database:
    """A database at the newest schema."""

    def __init__(self, url: str) -> None:
        self.engine = _engine(url)
        self._sqlite = self.engine.dialect.name == "sqlite"
        # SQLite has one writer. Threads queue here in turn, where they would otherwise poll for its lock.
        self._writer: AbstractContextManager[object] = threading.RLock() if self._sqlite else nullcontext()
        self._migrate()

    def read(self) -> AbstractContextManager[Connection]:
        """One snapshot, so that a timeline is never half old and half new."""
        return self._transaction("BEGIN" if self._sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        # SQLite waits for another process's lock only when it is taken up front.
        with self._writer, self._transaction("BEGIN IMMEDIATE" if self._sqlite else None) as connection:
            yield connection

    @contextmanager
    def _transaction(self, opening: str | None) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                if opening:
                    connection.exec_driver_sql(opening)
                yield connection
        except (exc.IntegrityError, exc.ProgrammingError):
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).splitlines()[0]
            raise BackendError(f"The database is unavailable: {cause}") from error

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


def _engine(text: str) -> Engine:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError) as error:
        raise InputError("The database URL should look like sqlite:///FILE or postgresql://HOST/NAME.") from error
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
