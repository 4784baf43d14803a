"""Runs the queued jobs, and adopts those of workers that died."""

import logging
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar, Self

from dbos import DBOS
from dbos import error as dbos_error

from memory_store.cases import new_id
from memory_store.runs import Run
from perception.errors import BackendError, BusyError, NotFoundError, SurgEyeError
from surgeye.analysis import Analysis, Gaps, Progress
from surgeye.jobs.queue import ACTIVE, APPLICATION, CASES, QUESTIONS, VERSION, job_id, system_database_url
from surgeye.provider import POLL_SECONDS

if TYPE_CHECKING:
    from surgeye.service import Service

PATROL_SECONDS = 3.0
_QUESTIONS_AT_ONCE = 8
_HEAD_START_SECONDS = 60.0
"""A case that came with a question is left to that question for this long."""
_CRASH_LIMIT = 50

log = logging.getLogger(__name__)


class _Stopped(BaseException):
    """The job was cancelled, or the worker is shutting down. Not a failure, so nothing on the way records one."""


class Worker:
    """A context manager. DBOS allows one in a process at a time."""

    current: ClassVar["Worker"]

    def __init__(self, service: "Service", loaded: threading.Event | None = None) -> None:
        """Cases stay queued until `loaded` is set, so that none fails for a pack that is about to be refused."""
        self.id, self._loaded = new_id(), loaded
        self._service, self._store = service, service.store
        self._alive = self._store.workers.lock(self.id)
        self._stopping = threading.Event()
        self._patrol = threading.Thread(target=self._keep_patrolling, name="patrol", daemon=True)

    def __enter__(self) -> Self:
        Worker.current = self
        self._alive.acquire()
        # Processes that start together would race to create DBOS's tables.
        with self._store.locks.hold("launch"):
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
            for queue, slots in ((CASES, self._service.settings.jobs), (QUESTIONS, _QUESTIONS_AT_ONCE)):
                DBOS.register_queue(queue, worker_concurrency=slots, polling_interval_sec=0.25)
        self._patrol_once(time.time())
        self._patrol.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._patrol.join(5)
        DBOS.destroy(workflow_completion_timeout_sec=10)
        self._alive.release()

    def analyse_case(self, run: Run) -> None:
        runs = self._store.runs

        def report(share: float) -> None:
            if self._stopping.is_set() or not runs.report(run, progress=min(round(share, 4), 0.99)):
                raise _Stopped

        with suppress(_Stopped, NotFoundError):
            while self._loaded and not self._loaded.is_set():
                if self._stopping.wait(POLL_SECONDS):
                    raise _Stopped
            if not self._stopping.is_set() and runs.report(run, status="analyzing"):
                analysis = self._service.analysis(run.case_id)
                self._fill(analysis, analysis.needs(), report, publish=True)
                if runs.report(run, status="ready", progress=1.0):
                    log.info("case analysed", extra={"case_id": run.case_id, "worker": self.id})

    def fail_case(self, run: Run, error: Exception) -> None:
        log.error("case failed", exc_info=error, extra={"case_id": run.case_id, "worker": self.id})
        message = str(error) if isinstance(error, SurgEyeError) else f"Analysis failed ({type(error).__name__})."
        self._store.runs.report(run, status="failed", error=message)

    def fill_window(self, case_id: str, tasks: list[str], start: float, end: float) -> None:
        def check(share: float) -> None:
            if self._stopping.is_set():
                raise _Stopped

        analysis = self._service.analysis(case_id)
        try:
            self._fill(analysis, analysis.needs(tasks, start, end), check, publish=False)
        except _Stopped:
            raise BackendError("The worker was stopped while it analysed the footage. Ask again.") from None

    def _fill(self, analysis: Analysis, needs: Gaps, progress: Progress, *, publish: bool) -> None:
        while analysis.lacks(needs) and not analysis.try_fill(needs, progress, publish=publish):
            if self._stopping.wait(POLL_SECONDS):
                raise _Stopped

    def _keep_patrolling(self) -> None:
        while not self._stopping.wait(PATROL_SECONDS):
            self._patrol_once(time.time() - _HEAD_START_SECONDS)

    def _patrol_once(self, created_before: float) -> None:
        try:
            self._alive.acquire()  # A restart of the database drops it.
            self._store.workers.announce(self.id)
            self._adopt_orphans()
            self._queue_unfinished(created_before)
            self._store.uploads.sweep()
        except Exception:
            log.exception("patrol failed", extra={"worker": self.id})

    def _adopt_orphans(self) -> None:
        running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        others = {job.executor_id for job in running if job.executor_id and job.executor_id != self.id}
        if dead := [worker for worker in others if not self._store.workers.is_alive(worker)]:
            log.info("adopting jobs", extra={"worker": self.id, "from": dead})
            DBOS.recover_workflows(dead)

    def _queue_unfinished(self, created_before: float) -> None:
        """The cases table is the truth: every unfinished case gets a job, whatever became of its last one."""
        runs = self._store.runs.unfinished(time.time())
        if not runs:
            return
        listed = DBOS.list_workflows(workflow_ids=[job_id(run) for run in runs], load_input=False, load_output=False)
        statuses = {job.workflow_id: job.status for job in listed}
        due = set(self._store.runs.unfinished(created_before))
        for run in runs:
            status = statuses.get(job_id(run))
            if status == "MAX_RECOVERY_ATTEMPTS_EXCEEDED":
                self.fail_case(run, SurgEyeError(f"Analysis was interrupted {_CRASH_LIMIT} times, and was given up."))
            elif status is None:
                if run in due:
                    self._service.jobs.start(run)
            elif status not in ACTIVE and self._store.runs.requeue(run):
                self._service.jobs.start(Run(run.case_id, run.number + 1))


# These names, arguments and steps are stored in databases. A change to them must still run the jobs of old releases.


@DBOS.workflow(name=CASES, max_recovery_attempts=_CRASH_LIMIT)
def _case_job(case_id: str, number: int) -> None:
    try:
        _analyse(case_id, number)
    except dbos_error.DBOSMaxStepRetriesExceeded as error:
        Worker.current.fail_case(Run(case_id, number), error.errors[-1])
    except dbos_error.DBOSException:
        raise  # Not the case's fault. The patrol gives it another job.
    except Exception as error:
        Worker.current.fail_case(Run(case_id, number), error)


@DBOS.step(
    name="analyse",
    retries_allowed=True,
    max_attempts=37,  # Three minutes, enough for a server to restart.
    max_interval_seconds=5,
    should_retry=lambda error: isinstance(error, BackendError | BusyError),
)
def _analyse(case_id: str, number: int) -> None:
    """Each stored chunk is a checkpoint: another attempt starts at the first gap."""
    Worker.current.analyse_case(Run(case_id, number))


@DBOS.workflow(name=QUESTIONS, max_recovery_attempts=3)
def _question_job(case_id: str, tasks: list[str], start: float, end: float) -> None:
    Worker.current.fill_window(case_id, tasks, start, end)
