import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from dbos import DBOS

from perception.errors import BackendError
from surgeye.jobs import queue as jobs
from surgeye.jobs.worker import Worker
from tests.servers import wait_for
from tests.stand_ins import MANIFEST, YELLOW, shows


class Pause:
    """Holds the model back at the first chunk that shows bleeding, which begins at 64 s."""

    def __init__(self, perceiver):
        self.reached, self.released = threading.Event(), threading.Event()
        perceiver.before = self

    def __call__(self, images, tasks):
        if any(shows(image, YELLOW) for image in images):
            self.reached.set()
            assert self.released.wait(60)


def settled(service, case):
    wait_for(lambda: service.case(case.id).status in ("ready", "failed"))
    return service.case(case.id)


def test_a_job_reports_progress_and_questions_get_the_part_that_is_ready(any_service, perceiver, operation):
    service, pause = any_service, Pause(perceiver)
    with Worker(service), ThreadPoolExecutor() as pool:
        case = service.enqueue(service.add_case(operation).id)
        service.enqueue(case.id)
        assert pause.reached.wait(60)
        assert (service.case(case.id).status, service.case(case.id).progress) == ("analyzing", 0.64)
        assert service.ask(case.id, "Was there any bleeding at 0:05?").value is False
        partial = service.ask(case.id, "Was there any bleeding?")
        assert partial.status == "unavailable" and "analysed yet" in partial.answer
        waiting = pool.submit(service.ask_about, operation, "Was there any bleeding?")
        pause.released.set()
        assert waiting.result().value is True
        assert settled(service, case).progress == 1
    assert perceiver.frames == dict.fromkeys(MANIFEST.tasks, 100)


def test_a_cancelled_job_stops_and_a_retry_carries_on(service, perceiver, operation):
    pause = Pause(perceiver)
    with Worker(service):
        case = service.enqueue(service.add_case(operation).id)
        assert pause.reached.wait(60)
        assert service.cancel(case.id).error == "Cancelled."
        pause.released.set()
        wait_for(lambda: not service.store.locks.is_held(f"analysis:{case.id}"))
        assert (perceiver.frames["event"], service.case(case.id).status) == (80, "failed")
        service.enqueue(case.id)
        assert settled(service, case).model_dump(include={"status", "error"}) == {"status": "ready", "error": None}
    assert perceiver.frames["event"] == 100


@pytest.mark.parametrize("slots", [2, 0], ids=["in the server", "in a worker"])
def test_cancelling_ends_a_questions_analysis_and_only_a_caller_who_waits_resumes_it(
    make_service, perceiver, operation, slots
):
    service, pause = make_service(jobs=slots), Pause(perceiver)
    with Worker(make_service()), ThreadPoolExecutor() as pool:
        case = service.add_case(operation)
        asked = pool.submit(service.query, case.id, "duration(bleeding)")
        assert pause.reached.wait(60)
        service.cancel(case.id)
        pause.released.set()
        assert asked.result().status == "unavailable"
        wait_for(lambda: not service.store.locks.is_held(f"analysis:{case.id}"))
        assert perceiver.frames["event"] == 80
        assert service.query(case.id, "duration(bleeding)", wait=True).value == 10
    assert service.case(case.id).error == "Cancelled."


def test_deleting_a_case_stops_its_job(service, perceiver, operation):
    pause = Pause(perceiver)
    with Worker(service):
        case = service.enqueue(service.add_case(operation).id)
        assert pause.reached.wait(60)
        service.delete(case.id)
        pause.released.set()
    assert perceiver.frames["event"] == 80 and service.cases() == []


def test_an_outage_is_retried_and_a_failing_model_fails_the_case(service, perceiver, operation):
    outages = [BackendError("down")]

    def faults(images, tasks):
        if outages:
            raise outages.pop()
        if "event" in tasks and any(shows(image, YELLOW) for image in images):
            raise MemoryError("no room")

    perceiver.before = faults
    with Worker(service):
        case = settled(service, service.enqueue(service.add_case(operation).id))
    assert (case.status, case.error) == ("failed", "The event model failed (MemoryError: no room).")
    assert perceiver.frames["detection"] == 100


def test_a_worker_finds_cases_that_were_added_while_none_ran(service, operation):
    case = service.enqueue(service.add_case(operation).id)
    assert case.status == "queued"
    with Worker(service):
        assert settled(service, case).status == "ready"


def test_cases_stay_queued_until_the_models_are_loaded(service, perceiver, operation):
    loaded = threading.Event()
    with Worker(service, loaded):
        case = service.enqueue(service.add_case(operation).id)
        time.sleep(0.6)
        assert (service.case(case.id).status, perceiver.frames) == ("queued", {})
        loaded.set()
        assert settled(service, case).status == "ready"


def test_a_worker_that_is_shut_down_leaves_its_job_to_the_next(service, perceiver, operation):
    pause = Pause(perceiver)
    with Worker(service) as worker:
        case = service.enqueue(service.add_case(operation).id)
        assert pause.reached.wait(60)
        threading.Thread(target=lambda: worker._stopping.wait() and pause.released.set()).start()
    assert service.case(case.id).status == "analyzing"
    with Worker(service):
        assert settled(service, case).status == "ready"
    assert perceiver.frames["event"] == 100


def test_a_job_that_keeps_being_interrupted_is_given_up_until_it_is_retried(service, operation):
    with Worker(service, threading.Event()):  # It makes the queue, and takes nothing from it.
        case = service.enqueue(service.add_case(operation).id)
    with closing(sqlite3.connect(service.settings.home / "surgeye.db-jobs")) as queue, queue:
        queue.execute("UPDATE workflow_status SET status = 'PENDING', executor_id = 'dead', recovery_attempts = 51")
    with Worker(service):
        assert "interrupted 50 times" in settled(service, case).error
        wait_for(lambda: not DBOS.list_workflows(status=jobs.GIVEN_UP))
        assert settled(service, service.enqueue(case.id)).status == "ready"
    assert list((service.settings.home / "surgeye.db-locks").iterdir()) == []


def test_a_cancelled_job_leaves_the_queue_and_no_case_has_two(service, operation):
    with Worker(service, threading.Event()):
        case = service.add_case(operation)
        for _ in range(2):
            service.enqueue(case.id, again=True)
        assert list(service.jobs.find(jobs.WAITING).values()) == [case.id]
        assert service.jobs.counts() == {"live": 0, "queued": 1, "analyzing": 0, "ready": 0, "failed": 0}
        service.cancel(case.id)
        assert service.jobs.find(jobs.WAITING) == {}


def test_a_server_without_models_hands_gaps_to_a_worker(make_service, perceiver, operation, monkeypatch):
    api = make_service(jobs=0)
    with Worker(make_service()):
        case = api.add_case(operation)
        assert api.ask(case.id, "Was there any bleeding?").value is True
        assert perceiver.frames == {"event": 100}
    monkeypatch.setattr(jobs, "_UNCLAIMED_SECONDS", 0)
    with pytest.raises(BackendError, match="no worker is running"):
        api.ask(case.id, "Was there a grasper?")
