"""Looks for damage in the SQLite files. SQLite itself notices a bad page only when a query happens to need it."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path

from memory_store.database import database_file
from memory_store.sqlite import DamagedError, SqliteFile
from surgeye.settings import Settings

_PATIENCE_SECONDS = 1.0
_NEGLIGIBLE_SECONDS = 0.1
_REST = 50
"""A look is followed by this many times its length without one."""


def sqlite_files(settings: Settings) -> list[SqliteFile]:
    """That of the cases, then that of the jobs. There are none on PostgreSQL."""
    if not (cases := database_file(settings.database)):
        return []
    way_out = "Stop SurgEye and delete that file. No case is lost, and unfinished ones are queued again."
    return [cases, SqliteFile(Path(f"{cases.path}-jobs"), way_out)]


def check_job_file(settings: Settings) -> None:
    for file in sqlite_files(settings)[1:]:
        file.check(thorough=True)


def set_damaged_files_aside(settings: Settings) -> list[Path]:
    """Gives their new names. Refuses while SurgEye has them open."""
    aside = []
    for file in sqlite_files(settings):
        try:
            file.check(thorough=True)
        except DamagedError:
            aside.append(file.set_aside())
    return aside


class Inspector:
    """For a health check, which must stay quick and cheap however large the files are."""

    def __init__(self, files: Sequence[SqliteFile]) -> None:
        self._files, self._lock, self._due = files, threading.Lock(), 0.0
        self._look: threading.Thread | None = None
        self._damage: DamagedError | None = None

    def check(self) -> None:
        """Raises what the latest finished look found, and starts another if one is due."""
        with self._lock:
            if not self._look or (not self._look.is_alive() and time.monotonic() >= self._due):
                self._look = threading.Thread(target=self._read, name="inspector", daemon=True)
                self._look.start()
        self._look.join(_PATIENCE_SECONDS)
        if damage := self._damage:
            raise DamagedError(damage.path, damage.way_out)

    def _read(self) -> None:
        began = time.monotonic()
        try:
            for file in self._files:
                file.check()
            self._damage = None
        except DamagedError as error:
            self._damage = error
        self._due = time.monotonic() + _REST * (time.monotonic() - began - _NEGLIGIBLE_SECONDS)
