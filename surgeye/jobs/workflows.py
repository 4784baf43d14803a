"""What the jobs do. Their names, arguments and steps are stored, so a change must still run older releases' jobs."""

import logging
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, Protocol

from dbos import DBOS
from dbos import error as dbos_error

from memory_store.store import Store
from perception.errors import BackendError, BusyError, NotFoundError, SurgEyeError
from perception.stage import Perceiver
from surgeye.analysis import POLL_SECONDS, Analysis, Gaps, Progress
from surgeye.jobs.queue import CASES, QUESTIONS, Jobs
from surgeye.settings import Settings

INTERRUPTION_LIMIT = 50

log = logging.getLogger(__name__)


class Host(Protocol):
    """What jobs need of the `Service`."""

    settings: Settings

    @property
    def store(self) -> Store: ...

    @property
    def jobs(self) -> Jobs: ...

    @property
    def perceiver(self) -> Perceiver: ...

    def analysis(self, case_id: str, procedure: str | None = None) -> Analysis: ...


@dataclass(frozen=True)
class Context:
    """A workflow's arguments are stored, so it finds the living parts of its process here."""

    current: ClassVar["Context"]

    host: Host
    stopping: threading.Event


class _ShuttingDown(BaseException):
    """No Exception, so neither the analysis nor DBOS records a failure, and the next worker adopts the job."""


class _Unwanted(BaseException):
    """The case was cancelled, deleted or finished by other means."""


@DBOS.workflow(name=CASES, max_recovery_attempts=INTERRUPTION_LIMIT)
def _case_job(case_id: str, *_: object) -> None:
    """Jobs that were queued by 0.1.0 have a second argument."""
    try:
        _analyse(case_id)
    except dbos_error.DBOSMaxStepRetriesExceeded as error:
        _fail(case_id, error.errors[-1])
    except dbos_error.DBOSException:
        raise  # Not the case's fault. It stays unfinished, and gets another job.
    except Exception as error:
        _fail(case_id, error)


@DBOS.step(
    name="analyse",
    retries_allowed=True,
    max_attempts=37,  # Three minutes, enough for a server to restart.
    max_interval_seconds=5,
    should_retry=lambda error: isinstance(error, BackendError | BusyError),
)
def _analyse(case_id: str) -> None:
    """Each stored chunk is a checkpoint: another attempt starts at the first gap."""
    host = Context.current.host
    cases = host.store.cases

    def report(share: float) -> None:
        if not cases.report_progress(case_id, min(round(share, 4), 0.99)):
            raise _Unwanted

    with suppress(_Unwanted, NotFoundError):
        if cases.get(case_id).status == "queued":
            analysis = host.analysis(case_id)
            _fill(analysis, analysis.needs(), report, publish=True)
            cases.mark_ready(case_id)
            host.store.digests.renew(case_id)
            log.info("case analysed", extra={"case_id": case_id, "worker": DBOS.executor_id})


@DBOS.step(name="fail")
def _fail(case_id: str, error: Exception) -> None:
    """DBOS starts no step of a cancelled job, so one cannot fail a case that was retried since."""
    log.error("case failed", exc_info=error, extra={"case_id": case_id, "worker": DBOS.executor_id})
    message = str(error) if isinstance(error, SurgEyeError) else f"Analysis failed ({type(error).__name__})."
    Context.current.host.store.cases.mark_failed(case_id, message)


@DBOS.workflow(name=QUESTIONS, max_recovery_attempts=3)
def _question_job(case_id: str, tasks: list[str], start: float, end: float, procedure: str | None = None) -> None:
    """Cancelling the case ends it, unless it was asked for in spite of that, as for a clip."""
    host = Context.current.host
    analysis, regardless = host.analysis(case_id, procedure), host.jobs.is_cancelled(case_id)

    def check(share: float) -> None:
        if not regardless and host.jobs.is_cancelled(case_id):
            raise _Unwanted

    try:
        with suppress(_Unwanted):
            _fill(analysis, analysis.needs(tasks, start, end), check, publish=False)
    except _ShuttingDown:
        raise BackendError("The worker was stopped while it analysed the footage. Ask again.") from None


def _fill(analysis: Analysis, needs: Gaps, progress: Progress, *, publish: bool) -> None:
    stopping = Context.current.stopping

    def between_chunks(share: float) -> None:
        progress(share)
        if stopping.is_set():
            raise _ShuttingDown

    while not stopping.is_set():
        if not analysis.lacks(needs) or analysis.try_fill(needs, between_chunks, publish=publish):
            return
        stopping.wait(POLL_SECONDS)
    raise _ShuttingDown
