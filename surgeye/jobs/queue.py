"""Starts, stops and asks about jobs, from any process.

Whether a job waits or runs, where, and how often it was interrupted is DBOS's record alone. A case keeps only the
outcome of its analysis, so finished cases do not depend on the job database.
"""

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from dbos import DBOSClient, EnqueueOptions
from dbos import error as dbos_error
from sqlalchemy import exc

from memory_store.cases import Case, Status, new_id
from memory_store.store import Store
from perception.errors import BackendError
from surgeye.jobs.roster import Roster

CASES, QUESTIONS = "cases", "questions"
"""Each queue has a workflow of the same name. Questions have their own, so that they never wait behind uploads."""
APPLICATION = "surgeye"
VERSION = "1"
"""DBOS resumes only jobs of the same version. Ours start at the first gap, so every release shares one."""
WAITING, RUNNING, GIVEN_UP = "ENQUEUED", "PENDING", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"
CANCELLED = "Cancelled."
"""The error of a case whose analysis a person stopped."""
_UNCLAIMED_SECONDS = 10.0


def system_database_url(store: Store) -> str:
    """The same PostgreSQL database, where DBOS has its own schema, or a second SQLite file."""
    url = store.database.engine.url
    if url.get_backend_name() == "sqlite":
        return f"sqlite:///{url.database}-jobs"
    return url.set(drivername="postgresql").render_as_string(hide_password=False)


@dataclass(frozen=True)
class Request:
    id: str
    made_at: float


class Jobs:
    def __init__(self, store: Store) -> None:
        self._cases, self.roster = store.cases, Roster(store)
        self._client = DBOSClient(
            system_database_url=system_database_url(store),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def start(self, case_id: str) -> None:
        """Queue a case's analysis, unless it has a job already."""
        self._enqueue(CASES, f"{case_id}-{new_id()}", case_id)

    def cancel(self, case_id: str) -> None:
        with _errors():
            if jobs := [job for job, case in self.find(WAITING, RUNNING, GIVEN_UP).items() if case == case_id]:
                self._client.cancel_workflows(jobs)

    def is_cancelled(self, case_id: str) -> bool:
        return self._cases.get(case_id).error == CANCELLED

    def find(self, *states: str) -> dict[str, str]:
        """The analyses that are in these states: each job's id, with its case's."""
        with _errors():
            jobs = self._client.list_workflows(name=CASES, status=list(states), load_input=False, load_output=False)
        return {job.workflow_id: job.workflow_id.rpartition("-")[0] for job in jobs}

    def analysing(self) -> set[str]:
        """The cases whose job is running. There are none before a first worker has made the queue."""
        with suppress(BackendError):
            return set(self.find(RUNNING).values())
        return set()

    def with_status(self, cases: Sequence[Case]) -> list[Case]:
        """Stored cases, with `analyzing` in place of `queued` where a job is running."""
        running = self.analysing() if any(case.status == "queued" for case in cases) else set()
        return [
            case.model_copy(update={"status": "analyzing"}) if case.status == "queued" and case.id in running else case
            for case in cases
        ]

    def counts(self) -> dict[Status, int]:
        """How many cases have each status."""
        counts = self._cases.counts()
        if counts["queued"]:
            counts["analyzing"] = min(counts["queued"], len(self.analysing()))
            counts["queued"] -= counts["analyzing"]
        return counts

    def request(
        self, case_id: str, tasks: Sequence[str], start: float, end: float, procedure: str | None = None
    ) -> Request:
        """Ask for the evidence that a question needs. Equal requests share one job."""
        return Request(
            self._enqueue(QUESTIONS, new_id(), case_id, sorted(tasks), start, end, procedure), time.monotonic()
        )

    def is_done(self, request: Request) -> bool:
        """Raises what the job raised, or says that nobody is there to run it."""
        with _errors():
            job = self._client.retrieve_workflow(request.id).get_status()
        if job.error:
            raise job.error
        if job.status not in (WAITING, RUNNING):
            return True
        if time.monotonic() - request.made_at > _UNCLAIMED_SECONDS and not self.roster.alive():
            raise BackendError(
                "This question needs footage analysed, and no worker is running. Start `surgeye worker`."
            )
        return False

    def close(self) -> None:
        self._client.destroy()

    def _enqueue(self, queue: str, job_id: str, *arguments: object) -> str:
        """The id of the new job, or of the unfinished one that has the same arguments."""
        options: EnqueueOptions = {
            "workflow_name": queue,
            "workflow_id": job_id,
            "queue_name": queue,
            "app_version": VERSION,
            "deduplication_id": hashlib.sha256(json.dumps(arguments).encode()).hexdigest(),
            "duplication_policy": "return-existing",
        }
        with _errors():
            return self._client.enqueue(options, *arguments).get_workflow_id()


@contextmanager
def _errors() -> Iterator[None]:
    try:
        yield
    except (exc.SQLAlchemyError, dbos_error.DBOSException) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise BackendError(f"The job queue is unavailable. Has a worker been started? {cause}") from error
