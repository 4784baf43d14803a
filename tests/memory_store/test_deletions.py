import io
import sqlite3
import subprocess
from contextlib import closing

import pytest

from memory_store.cases import Case
from memory_store.database import NoRoomError
from memory_store.ownership import case_tables
from memory_store.store import Store
from perception.errors import BackendError
from perception.evidence import Evidence, Shape
from tests.cases import open_store
from tests.disks import fill, on_a_small_disk
from tests.servers import free_port, wait_for

NAME = "Madeup Patient"


def add(store, name=NAME, footage=1, masks=1):
    case = Case(name=name, duration=masks)
    if footage:
        case.parts = [f"{case.id}/part-0"]
        store.media.put(case.parts[0], io.BytesIO(bytes(footage)))
    mask = {"size": [1, 1], "counts": name * 200}
    shapes = [Shape("segmentation", "liver", time, time + 1, (0, 0, 1, 1), mask=mask) for time in range(masks)]
    return store.add_case(case, "pack", "known", Evidence(shapes=shapes))


def remains(folder):
    """By another process, since closing the file here would drop SQLite's locks on it."""
    return subprocess.run(["grep", "-rlF", NAME, folder], capture_output=True, text=True).stdout.split()


def rows(store):
    with store.database.read() as connection:
        return sum(len(connection.execute(table.select()).all()) for table in case_tables())


def delete_when_full(folder):
    """Each case's evidence is far larger than the reserve, and than its footage."""
    store = open_store(folder)
    kept, before = add(store, "kept"), rows(store)
    doomed = [add(store, footage=footage, masks=700) for footage in (0, 10_000, 0)]
    for case, restart in zip(doomed, (False, False, True), strict=True):
        store.database.file.empty_log()
        if restart:
            store.close()
        fill(folder)
        store = open_store(folder) if restart else store
        store.delete_case(case.id)
    assert (store.cases.list(), rows(store), remains(folder)) == ([kept], before, [])
    assert store.media.folders() == [kept.id]

    (folder / "surgeye.db-reserve").unlink()
    store.database.file.empty_log()
    fill(folder)
    with pytest.raises(NoRoomError):
        store.delete_case(kept.id)
    assert (store.cases.list(), rows(store), store.media.exists(kept.parts[0])) == ([kept], before, True)


def test_deleting_works_on_a_full_disk_or_changes_nothing(tmp_path):
    on_a_small_disk(delete_when_full, tmp_path)


@pytest.mark.parametrize("by", ["this process", "another"])
def test_a_reader_holds_up_nobody_and_the_remains_go_when_it_ends(store, tmp_path, by):
    case = add(store)
    with closing(sqlite3.connect(tmp_path / "surgeye.db", isolation_level=None)) as reader:
        assert reader.execute("BEGIN").execute("SELECT name FROM cases").fetchall() == [(NAME,)]
        with closing(open_store(tmp_path)) as other:
            (other if by == "another" else store).delete_case(case.id)
        assert store.cases.list() == [] and not store.media.exists(case.parts[0])
        assert add(store, "next") and remains(tmp_path)
    if by == "another":
        assert store.deletions.sweep()  # As each worker does now and then.
    wait_for(lambda: not remains(tmp_path))


def test_storage_that_is_down_leaves_the_case_whole(store, s3_url, monkeypatch):
    case = add(store)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with (
        closing(Store(str(store.database.engine.url), s3_url)) as cut_off,
        pytest.raises(BackendError, match=r"^Media"),
    ):
        cut_off.delete_case(case.id)
    assert store.cases.list() == [case]


def test_footage_that_cannot_be_removed_at_once_goes_later(store, monkeypatch):
    def down(key):
        raise BackendError("Media storage is unavailable.")

    case = add(store)
    with monkeypatch.context() as patch, pytest.raises(BackendError, match="case is deleted, and its footage will be"):
        patch.setattr(store.media, "delete_case", down)
        store.delete_case(case.id)
    assert store.cases.list() == []
    wait_for(lambda: not store.media.exists(case.parts[0]))
