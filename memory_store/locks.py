"""Named locks that end with their process, so that a killed holder is noticed without waiting out a timeout."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine, NullPool, create_engine, exc, func, select

from memory_store.database import Database
from perception.errors import BackendError

# A machine that loses power closes no connection. With these, PostgreSQL frees its locks within a minute.
_KEEPALIVES = "-c tcp_keepalives_idle=20 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3"


class Lock(Protocol):
    def acquire(self) -> bool:
        """Take the lock if it is free, or confirm that it is still ours. Never waits."""

    def release(self) -> None: ...


class Locks:
    """Advisory locks on PostgreSQL, and locked files beside a SQLite database."""

    def __init__(self, database: Database) -> None:
        url = database.engine.url
        self._folder = Path(f"{url.database}-locks")
        self._engine = None
        if url.get_backend_name() != "sqlite":
            arguments = {"connect_timeout": 5, "options": _KEEPALIVES}
            self._engine = create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT", connect_args=arguments)

    def lock(self, name: str) -> Lock:
        digest = hashlib.sha256(name.encode()).digest()[:8]
        if self._engine:
            return _AdvisoryLock(self._engine, int.from_bytes(digest, signed=True))
        return _LockedFile(self._folder / digest.hex())

    @contextmanager
    def attempt(self, name: str) -> Iterator[bool]:
        """Hold the lock for the block if it is free, and say whether it was."""
        lock = self.lock(name)
        try:
            yield lock.acquire()
        finally:
            lock.release()

    @contextmanager
    def hold(self, name: str) -> Iterator[None]:
        """Wait for the lock, and hold it for the block."""
        lock = self.lock(name)
        try:
            while not lock.acquire():
                time.sleep(0.1)
            yield
        finally:
            lock.release()

    def is_held(self, name: str) -> bool:
        with self.attempt(name) as free:
            return not free

    def sweep(self) -> None:
        """Remove the files of locks whose holder was killed."""
        for path in () if self._engine else self._folder.glob("*"):
            lock = _LockedFile(path)
            lock.acquire()
            lock.release()


class _LockedFile:
    """The file exists only while the lock is held."""

    def __init__(self, path: Path) -> None:
        self._lock = FileLock(path, thread_local=False)

    def acquire(self) -> bool:
        with suppress(Timeout):
            if not self._lock.is_locked:
                self._lock.acquire(blocking=False)
        return self._lock.is_locked

    def release(self) -> None:
        if self._lock.is_locked:
            # While it is still ours. A rival that has opened it already is told by filelock that it lost.
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
            self._lock.release()


class _AdvisoryLock:
    def __init__(self, engine: Engine, key: int) -> None:
        self._engine, self._key = engine, key
        self._connection: Connection | None = None

    def acquire(self) -> bool:
        try:
            self._connection = self._connection or self._engine.connect()
            return bool(self._connection.scalar(select(func.pg_try_advisory_lock(self._key))))
        except exc.DBAPIError as error:
            self.release()
            raise BackendError(f"The database is unavailable: {str(error.orig).splitlines()[0]}") from error

    def release(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with connection, suppress(exc.SQLAlchemyError):
                # Closing would do, but only once the server has noticed.
                connection.execute(select(func.pg_advisory_unlock_all()))
