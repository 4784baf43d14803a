"""The care of a SQLite file: room to delete on a full disk, its write-ahead log, and damage."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from shutil import disk_usage

from perception.errors import BackendError, InputError

_RESERVE = 2**20
_RESERVE_STEP = 2**17
"""Enough to open the database, or to strike a case off its list."""


class DamagedError(BackendError):
    """A SQLite file cannot be read whole. The message names no folder, as any client may see it."""

    def __init__(self, path: Path, way_out: str) -> None:
        super().__init__(path, way_out)
        self.path, self.way_out = path, way_out

    def __str__(self) -> str:
        return f"The database file {self.path.name} is damaged. {self.way_out}"


def is_damage(error: BaseException | None) -> bool:
    return str(getattr(error, "sqlite_errorname", "")).startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def is_lack_of_room(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")


class SqliteFile:
    def __init__(self, path: Path, way_out: str) -> None:
        """`way_out` tells a user what to do if the file is damaged."""
        self.path, self._way_out = path, way_out
        self._reserve = Path(f"{path}-reserve")

    def keep_reserve(self) -> None:
        """Deleting rows takes room, so some is set aside while there is plenty. Zeros could be compressed away."""
        with suppress(OSError), self._reserve.open("ab") as file:
            if disk_usage(self.path.parent).free > 2 * _RESERVE:
                file.write(os.urandom(max(0, _RESERVE - file.tell())))

    def make_room(self) -> bool:
        """Hand back a part of the reserve. False if nothing is left of it."""
        try:
            size = self._reserve.stat().st_size
            os.truncate(self._reserve, max(0, size - _RESERVE_STEP))
        except OSError:
            return False
        return size > 0

    def empty_log(self) -> bool:
        """The log keeps deleted rows until then. False if a reader needs it: waiting would hold up every writer."""
        with suppress(sqlite3.Error), self._connect(patience=0.05) as connection:
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        return False

    def check(self, *, thorough: bool = False) -> None:
        """Read every page, and raise DamagedError for a bad one. `thorough` also compares indexes with tables."""
        self.check_not_emptied()
        try:
            with self._connect(patience=5) as connection:
                (verdict,) = connection.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)").fetchone()
        except sqlite3.Error as error:
            if is_damage(error):
                raise self.damaged() from error
        else:
            if verdict != "ok":
                raise self.damaged()

    def check_not_emptied(self) -> None:
        """SQLite takes an empty file for a new database, but a new one has no reserve yet."""
        with suppress(OSError):
            if not self.path.stat().st_size and self._reserve.exists():
                raise self.damaged()

    def damaged(self) -> DamagedError:
        return DamagedError(self.path, self._way_out)

    def set_aside(self) -> Path:
        """Rename the file and its log, so that a new database can take their place."""
        try:
            with self._connect(patience=0) as connection:
                connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.Error as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise InputError(f"{self.path} is damaged and still in use. Stop SurgEye first.") from error
        kept = Path(f"{self.path}.damaged-{time.strftime('%Y%m%d-%H%M%S')}")
        for suffix in ("-wal", "-shm", "-journal", ""):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{kept}{suffix}")
        self._reserve.unlink(missing_ok=True)
        return kept

    def _connect(self, patience: float) -> closing[sqlite3.Connection]:
        """A connection of its own has no cached pages, which could hide damage."""
        uri = f"{self.path.absolute().as_uri()}?mode=rw"
        return closing(sqlite3.connect(uri, timeout=patience, isolation_level=None, uri=True))
