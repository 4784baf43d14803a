"""What can happen to a disk and to the files on it."""

import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

from tests.processes import ROOT
from tests.servers import bubblewrap


def on_a_small_disk(function, folder):
    """Calls `function(folder)` in a process for which `folder` is a disk of 16 MB."""
    call = f"import pathlib, {function.__module__} as m; m.{function.__name__}(pathlib.Path({str(folder)!r}))"
    sandbox = [bubblewrap(), "--dev-bind", "/", "/", "--size", str(16 * 2**20), "--tmpfs", folder]
    done = subprocess.run([*sandbox, sys.executable, "-c", call], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def fill(folder):
    with suppress(OSError), (folder / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(2**16))


def spoil(path, name=None):
    """Overwrites the first page of a SQLite file's table or index, or else the file's header."""
    page = 1
    if name:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [name]).fetchone()
    # By another process, since closing the file here would drop SQLite's locks on it.
    overwrite = ["dd", f"of={path}", "bs=4096", f"seek={page - 1}", "conv=notrunc"]
    subprocess.run(overwrite, input=b"\xa5" * 4096, check=True, capture_output=True)
