"""Runs the queued jobs, and adopts those of workers that died."""

import logging
import threading
import time
from typing import Self

from dbos import DBOS

from memory_store.cases import new_id
from surgeye.jobs.feeds import Followers
from surgeye.jobs.queue import APPLICATION, CASES, GIVEN_UP, QUESTIONS, RUNNING, VERSION, WAITING, system_database_url
from surgeye.jobs.workflows import INTERRUPTION_LIMIT, Context, Host

PATROL_SECONDS = 3.0
_LOADING_SECONDS = 0.5
_QUESTIONS_AT_ONCE = 8
_HEAD_START_SECONDS = 60.0
"""A case that came with a question is left to that question for this long."""

log = logging.getLogger(__name__)


class Worker:
    """A context manager. DBOS allows one in a process at a time."""

    def __init__(self, host: Host, loaded: threading.Event | None = None) -> None:
        """It takes no job until `loaded` is set, so that none fails for a pack that is about to be refused."""
        self.id, self._loaded = new_id(), loaded
        self._host, self._store, self._jobs = host, host.store, host.jobs
        self._alive = self._jobs.roster.lock(self.id)
        self._stopping, self._launched = threading.Event(), False
        self._patrol = threading.Thread(target=self._keep_patrolling, name="patrol", daemon=True)
        self._followers = Followers(host, self._stopping)

    def __enter__(self) -> Self:
        Context.current = Context(self._host, self._stopping)
        with self._store.locks.hold("launch"):  # Processes that start together would race to create the tables.
            DBOS.migrate(system_database_url(self._store))
        self._store.locks.sweep()
        self._patrol_once(time.time())
        self._patrol.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._patrol.join(5)
        self._followers.join(10)
        DBOS.destroy(workflow_completion_timeout_sec=10)
        self._alive.release()

    def _keep_patrolling(self) -> None:
        while not self._stopping.wait(PATROL_SECONDS if self._launched else _LOADING_SECONDS):
            self._patrol_once(time.time() - _HEAD_START_SECONDS)

    def _patrol_once(self, created_before: float) -> None:
        try:
            if not self._alive.acquire():  # Each time, since a restart of the database drops the lock.
                return
            self._jobs.roster.announce(self.id)
            if not self._launched and (not self._loaded or self._loaded.is_set()):
                self._launch()
            if self._launched:
                self._adopt_orphans()
            self._queue_unfinished(created_before)
            self._store.uploads.sweep()
            self._store.deletions.sweep()
        except Exception:
            log.exception("patrol failed", extra={"worker": self.id})

    def _launch(self) -> None:
        DBOS.destroy()  # What is left of an attempt that failed.
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": system_database_url(self._store),
                "application_version": VERSION,
                "executor_id": self.id,
                "sys_db_pool_size": 5,
                "log_level": "WARNING",
            }
        )
        DBOS.launch()
        for queue, slots in ((CASES, self._host.settings.jobs), (QUESTIONS, _QUESTIONS_AT_ONCE)):
            DBOS.register_queue(queue, worker_concurrency=slots, polling_interval_sec=0.25)
        self._followers.start()
        self._launched = True

    def _adopt_orphans(self) -> None:
        running = DBOS.list_workflows(status=RUNNING, load_input=False, load_output=False)
        others = {job.executor_id for job in running if job.executor_id and job.executor_id != self.id}
        if dead := [worker for worker in others if not self._jobs.roster.is_alive(worker)]:
            log.info("adopting jobs", extra={"worker": self.id, "from": dead})
            DBOS.recover_workflows(dead)

    def _queue_unfinished(self, created_before: float) -> None:
        """A case has no job if it was added while no worker ran, or if its server died before queueing it."""
        if not (unfinished := self._store.cases.list("queued")):
            return
        taken, given_up = (set(self._jobs.find(*states).values()) for states in ((WAITING, RUNNING), (GIVEN_UP,)))
        for case in reversed(unfinished):
            if case.id in taken:
                continue
            if case.id in given_up:
                log.error("case given up", extra={"case_id": case.id, "worker": self.id})
                message = f"Analysis was interrupted {INTERRUPTION_LIMIT} times, and was given up."
                self._store.cases.mark_failed(case.id, message)
                self._jobs.cancel(case.id)
            elif case.created_at < created_before:
                self._jobs.start(case.id)
