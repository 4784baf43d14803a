"""Stores that release 0.1.0 wrote, on painted footage. scripts/release_store.py makes the archives."""

import json
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from memory_store.corrections import Corrections
from surgeye.api.app import create_app
from surgeye.jobs.worker import Worker
from tests.servers import program, wait_for


def as_far_as(old, new):
    """`new` without the fields that were added since."""
    if isinstance(old, dict):
        return {key: as_far_as(value, new[key]) for key, value in old.items()}
    if isinstance(old, list):
        return [as_far_as(*pair) for pair in zip(old, new, strict=True)]
    return new


def as_episodes(intervals):
    """That release cut an episode in two where a correction had lengthened it."""
    episodes = []
    for each in intervals:
        edge = each["task"], each["label"], each["start"]
        if earlier := next((e for e in episodes if (e["task"], e["label"], e["end"]) == edge), None):
            earlier.update(end=each["end"], source=min(earlier["source"], each["source"]))
        else:
            episodes.append(each)
    return episodes


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_what_an_earlier_release_stored_opens_whole(database, request, make_service, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"0.1.0-{database}.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    url = request.getfixturevalue("postgres_url") if database == "postgresql" else None
    if url:
        restore = [program("psql"), "-X", "-q", "-v", "ON_ERROR_STOP=1", "-f", tmp_path / "database.sql", url]
        subprocess.run(restore, check=True, stdout=subprocess.DEVNULL)
    replies = json.loads((tmp_path / "replies.json").read_text())
    cases = {case["name"].removesuffix(".mp4"): case["id"] for case in replies["/v1/cases"]}
    service = make_service(database_url=url)
    client = TestClient(create_app(service), base_url="http://127.0.0.1")

    assert [case["status"] for case in replies["/v1/cases"]] == ["failed", "queued", "analyzing", "ready", "ready"]
    assert len(replies[f"/v1/cases/{cases['ready']}/corrections"]) == len(replies["/v1/traces"]) == 2
    for path, old in replies.items():
        if path.endswith("/timeline"):
            old["intervals"] = as_episodes(old["intervals"])
        assert as_far_as(old, client.get(path).json()) == old, path

    # The conversation goes on, and the corrections still outrank the pack.
    conversation = replies["/v1/traces"][0]["conversation_id"]
    assert service.ask(cases["ready"], "Was there any bleeding?", conversation_id=conversation).value is True
    assert [trace.conversation_id for trace in service.store.traces.list()] == [conversation] * 3
    assert service.query(cases["ready"], "start(clipping_cutting)").value == 24
    assert service.query(cases["ready"], "duration(grasper)").value == 7

    # The stored jobs themselves finish, and the cancelled one stays cancelled.
    jobs = service.jobs.find("ENQUEUED", "PENDING")
    with Worker(service):
        wait_for(lambda: not service.jobs.find("ENQUEUED", "PENDING"))
    assert service.jobs.find("SUCCESS").items() >= jobs.items() and len(jobs) == 3
    for name, seconds in (("interrupted", 9), ("queued", 8)):
        assert service.case(cases[name]).status == "ready"
        assert service.query(cases[name], "duration(grasper)").value == seconds
    assert service.case(cases["cancelled"]).error == "Cancelled."
    assert list(tmp_path.glob("home/*-locks/*")) == []


def test_the_first_of_two_moves_by_that_release_can_be_undone(make_service, tmp_path):
    with tarfile.open(Path(__file__).with_name("0.1.0-sqlite.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    with closing(sqlite3.connect(tmp_path / "home" / "surgeye.db")) as database, database:
        # The stored move is from 20 s to 24 s. This is how that release stores another, on to 28 s.
        first, case = database.execute("SELECT id, case_id FROM sources WHERE name LIKE '% moved from %'").fetchone()
        for table, changes in [
            ("sources", "id = 99, name = replace(name, '00:20 to 00:24', '00:24 to 00:28')"),
            *((table, 'source_id = 99, start = 24, "end" = 28') for table in ("coverage", "findings")),
        ]:
            key = "id" if table == "sources" else "source_id"
            database.executescript(f"""
                CREATE TEMP TABLE copy AS SELECT * FROM {table} WHERE {key} = {first};
                UPDATE copy SET {changes}; INSERT INTO {table} SELECT * FROM copy; DROP TABLE copy;
            """)
    store = make_service().store
    before = [lane.present for lane in store.timeline(case).lanes("phase")]
    Corrections(store, case).undo(first)
    assert [lane.present for lane in store.timeline(case).lanes("phase")] == before
    assert [list(spans) for spans in before] == [[(0, 28)], [(28, 40)]]
