"""Backups, and the damage that they are for."""

import hashlib
import os
import shutil

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from memory_store import note_templates
from memory_store.backup import check_backup, make_backup, restore_backup
from memory_store.corrections import Corrections
from memory_store.ownership import case_tables
from perception.errors import BackendError, InputError
from surgeye import serving
from surgeye.api.app import create_app
from surgeye.cli import app
from surgeye.doctor import diagnose
from surgeye.jobs.worker import Worker
from tests.disks import spoil
from tests.labelled import add_labelled
from tests.servers import wait_for


@pytest.fixture
def surgeye(service):
    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--home", str(service.settings.home)])
        if isinstance(result.exception, Exception):
            raise result.exception
        assert result.exit_code == status
        return result.output

    return run


def populate(service, operation):
    answer = service.ask_about(operation, "Was there a grasper?", conversation_id="mine")
    Corrections(service.store, service.analyse(answer.case_id).id).reject("detection", "grasper", 20, 22)
    add_labelled(service.store)
    return service.case(answer.case_id)


def contents(service):
    with service.store.database.read() as connection:
        rows = {table.name: sorted(map(repr, connection.execute(table.select()))) for table in case_tables()}
    keys = [key for case in service.cases() for key in case.parts]
    return rows | {key: hashlib.sha256(service.store.media.open(key).read()).hexdigest() for key in keys}


def restore(service, folder):
    return restore_backup(service.store, folder, check_backup(folder))


def test_every_row_and_file_travels_to_postgresql_and_s3_and_back(
    make_service, operation, tmp_path, postgres_url, s3_url
):
    first, last = make_service(), make_service(home=tmp_path / "last")
    large = make_service(database_url=postgres_url, storage_url=s3_url)
    populate(first, operation)
    for service, saved in ((first, {"shared": "first", "own": "kept"}), (large, {"shared": "large"})):
        for name, text in saved.items():
            note_templates.save(service.store.database, name, "replaced")
            note_templates.save(service.store.database, name, text)
    for name, source, target in (("one", first, large), ("two", large, last)):
        make_backup(source.store, tmp_path / name)
        assert len(restore(target, tmp_path / name).added) == 2
        assert contents(target) == contents(first)
        assert note_templates.saved(target.store.database) == {"shared": "large", "own": "kept"}
    assert add_labelled(large.store), "its counters have moved past the restored ids"


def test_a_backup_is_of_one_moment_and_has_no_case_that_lost_its_footage_meanwhile(
    service, make_service, operation, tmp_path
):
    populate(service, operation)
    expected, doomed = contents(service), [service.add_case([operation] * 2)]

    def meanwhile(share):
        add_labelled(service.store)
        if doomed:
            service.delete(doomed.pop().id)

    assert make_backup(service.store, tmp_path / "backup", meanwhile).lacking_footage == []
    restore(other := make_service(home=tmp_path / "other"), tmp_path / "backup")
    assert contents(other) == expected


def test_restoring_into_a_store_in_use_overwrites_nothing(any_service, make_service, operation, tmp_path):
    old = make_service(home=tmp_path / "old")
    case = populate(old, operation)
    make_backup(old.store, tmp_path / "backup")
    own = add_labelled(any_service.store)  # It takes the ids of the backup's first source and conversation.
    any_service.query(own.id, "seen(hook)", conversation_id="mine")
    before = contents(any_service)

    restore(any_service, tmp_path / "backup")
    after = contents(any_service)
    assert all(set(rows) <= set(after[table]) for table, rows in before.items())
    assert any_service.timeline(case.id).intervals() == old.timeline(case.id).intervals()
    assert [trace.question for trace in any_service.store.traces.list(case.id)] == ["Was there a grasper?"]

    any_service.store.media.delete_case(case.id)
    again = restore(any_service, tmp_path / "backup")
    assert (again.added, again.mended, len(again.untouched), contents(any_service)) == ([], [case.id], 1, after)


def test_a_backup_that_has_changed_is_refused_by_name(service, surgeye, operation, tmp_path):
    case = populate(service, operation)
    surgeye("backup", sound := tmp_path / "sound")
    assert "Cases: 2." in surgeye("restore", "--check", sound) and sound.stat().st_mode & 0o77 == 0
    with pytest.raises(InputError, match="not an empty folder"):
        surgeye("backup", sound)
    service.delete(case.id)
    for name in ("surgeye.db", f"media/{case.parts[0]}", "backup.json"):
        for harm in (lambda path: os.truncate(path, 100), os.unlink):
            harm(shutil.copytree(sound, tmp_path / "copy", dirs_exist_ok=True) / name)
            with pytest.raises(InputError, match=name):
                surgeye("restore", tmp_path / "copy")
    assert len(service.cases()) == 1


def test_missing_footage_is_reported_and_stops_no_backup(service, surgeye, operation, tmp_path):
    service.store.media.delete_case((case := service.add_case(operation)).id)
    assert f"missing when it was made: {case.id}" in surgeye("backup", tmp_path / "backup", status=1)
    assert check_backup(tmp_path / "backup").cases == [case.id]
    check = next(check for check in diagnose(service) if check.part == "footage")
    assert (check.status, case.id in check.detail) == ("warning", True)


HARMS = {
    "a page that no health check needs": lambda path: spoil(path, "findings"),
    "the header": spoil,
    "half": lambda path: os.truncate(path, path.stat().st_size // 2),
    "all": lambda path: os.truncate(path, 0),
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=list(HARMS))
def test_a_damaged_database_is_named_and_its_way_out_works(service, surgeye, operation, tmp_path, harm):
    populate(service, operation)
    expected, path = contents(service), service.settings.home / "surgeye.db"
    surgeye("backup", tmp_path / "backup")
    newer = service.add_case([operation] * 2)
    service.close()
    harm(path)

    check = next(diagnose(service))
    assert (check.status, check.detail, "surgeye restore" in check.fix) == ("failed", f"{path} is damaged.", True)
    with pytest.raises(BackendError, match=r"surgeye\.db is damaged"):
        surgeye("backup", tmp_path / "another")
    service.close()

    assert "set aside" in surgeye("restore", tmp_path / "backup")
    assert contents(service) == expected and list(path.parent.glob("surgeye.db.damaged-*"))
    assert newer.id in next(check for check in diagnose(service) if check.part == "footage").detail


@pytest.mark.parametrize(("name", "table"), [("surgeye.db", "findings"), ("surgeye.db-jobs", "operation_outputs")])
def test_the_health_check_finds_damage_while_the_server_runs(service, surgeye, tmp_path, name, table):
    add_labelled(service.store)
    with Worker(service):
        surgeye("backup", tmp_path / "backup")
    with TestClient(create_app(service), base_url="http://127.0.0.1") as client:
        assert client.get("/healthz").is_success
        spoil(service.settings.home / name, table)
        wait_for(lambda: client.get("/healthz").status_code == 503)
        assert f"The database file {name} is damaged. Stop SurgEye and" in client.get("/healthz").json()["detail"]
    assert f"{service.settings.home / name} is damaged." in [check.detail for check in diagnose(service)]
    if name == "surgeye.db":
        with pytest.raises(InputError, match="still in use"):
            surgeye("restore", tmp_path / "backup")


@pytest.mark.parametrize("start", [serving.serve, serving.work])
def test_a_damaged_job_database_stops_a_start_with_its_way_out(service, start):
    service.settings.home.mkdir()
    (service.settings.home / "surgeye.db-jobs").write_bytes(b"\xa5" * 8192)
    with pytest.raises(BackendError, match=r"surgeye\.db-jobs is damaged\. Stop SurgEye and delete that file\."):
        start(service, "127.0.0.1", 0)
