"""Hands work to the workers, through DBOS queues in the database."""

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from dbos import DBOSClient, EnqueueOptions
from sqlalchemy import exc

from memory_store.runs import Run
from memory_store.shared import SharedStore
from perception.errors import BackendError

CASES, QUESTIONS = "cases", "questions"
"""Each queue has a workflow of the same name. Questions have their own, so that they never wait behind uploads."""
APPLICATION = "surgeye"
VERSION = "1"
"""DBOS resumes only jobs of the same version. Ours keep their state in the store, so every release shares one."""
ACTIVE = ["ENQUEUED", "PENDING"]
_UNCLAIMED_SECONDS = 10.0


def system_database_url(store: SharedStore) -> str:
    """The same PostgreSQL database, where DBOS has its own schema, or a second SQLite file."""
    url = store.database.engine.url
    if url.get_backend_name() == "sqlite":
        return f"sqlite:///{url.database}-jobs"
    return url.set(drivername="postgresql").render_as_string(hide_password=False)


def job_id(run: Run) -> str:
    return f"{run.case_id}-{run.number}"


@dataclass(frozen=True)
class Request:
    id: str
    made_at: float


class Jobs:
    def __init__(self, store: SharedStore) -> None:
        self._store = store
        self._client = DBOSClient(
            system_database_url=system_database_url(store),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def start(self, run: Run) -> None:
        """Queue a case's analysis. Doing so twice makes one job."""
        with _errors():
            self._client.enqueue({**_options(CASES), "workflow_id": job_id(run)}, run.case_id, run.number)

    def request(self, case_id: str, tasks: Sequence[str], start: float, end: float) -> Request:
        """Ask for the evidence that a question needs. Equal requests share one job."""
        arguments = (case_id, sorted(tasks), start, end)
        options = _options(QUESTIONS)
        options["deduplication_id"] = hashlib.sha256(json.dumps(arguments).encode()).hexdigest()
        options["duplication_policy"] = "return-existing"
        with _errors():
            return Request(self._client.enqueue(options, *arguments).get_workflow_id(), time.monotonic())

    def is_done(self, request: Request) -> bool:
        """Raises what the job raised, or says that nobody is there to run it."""
        with _errors():
            job = self._client.retrieve_workflow(request.id).get_status()
        if job.error:
            raise job.error
        if (
            job.status in ACTIVE
            and time.monotonic() - request.made_at > _UNCLAIMED_SECONDS
            and not self._store.workers.alive()
        ):
            raise BackendError(
                "This question needs footage analysed, and no worker is running. Start `surgeye worker`."
            )
        return job.status not in ACTIVE

    def close(self) -> None:
        self._client.destroy()


def _options(queue: str) -> EnqueueOptions:
    return {"workflow_name": queue, "queue_name": queue, "app_version": VERSION}


@contextmanager
def _errors() -> Iterator[None]:
    try:
        yield
    except exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise BackendError(f"The job queue is unavailable. Has a worker been started? {cause}") from error
