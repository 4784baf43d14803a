"""The one object that wires SurgEye together. The command line, the HTTP API and notebooks all go through it."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from agent.answer import Answer
from agent.deadline import AbandonedError, Deadline
from agent.engines import Engine
from agent.inquiry import Inquiry, check_context, checked_question
from memory_store.cases import LIBRARY_ID, Case
from memory_store.details import Detail
from memory_store.sample import SAMPLE_ID, add_sample_case
from memory_store.store import Store
from memory_store.timeline import Timeline
from perception.errors import BackendError, BusyError, InputError, NotFoundError, SurgEyeError
from perception.media import Recording
from perception.procedure_names import typed_procedure
from perception.stage import Perceiver
from skills.across.query import run_across
from skills.library import Library
from skills.outcome import Outcome
from skills.provider import EvidenceProvider, StoredEvidence
from skills.query import run_query
from skills.view import CaseView
from surgeye import intake
from surgeye.analysis import POLL_SECONDS, Analysis, Progress
from surgeye.jobs.queue import CANCELLED, Jobs
from surgeye.live.feeds import Receiver
from surgeye.live.state import live_now
from surgeye.models import lazy, make_engine, make_perceiver
from surgeye.provider import CaseEvidence
from surgeye.settings import Settings

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
OnStep = Callable[[dict[str, Any]], None]


class Service:
    """Safe to share between threads. Each part is built when it is first needed."""

    def __init__(
        self, settings: Settings | None = None, *, perceiver: Perceiver | None = None, engine: Engine | None = None
    ) -> None:
        self.settings = settings or Settings()
        self._perceiver, self._engine = perceiver, engine

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        vars(self).pop("live", None)
        for part in ("jobs", "store"):
            if part in vars(self):
                vars(self).pop(part).close()

    @lazy
    def store(self) -> Store:
        if not (self.settings.database_url and self.settings.storage_url):
            try:
                self.settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"Cannot use {self.settings.home} as SURGEYE_HOME: {error.strerror}.") from error
        return Store(self.settings.database, self.settings.storage)

    @lazy
    def jobs(self) -> Jobs:
        return Jobs(self.store)

    @lazy
    def live(self) -> Receiver:
        return Receiver(self.store, self.settings.max_upload, lambda: self.perceiver.manifest)

    @lazy
    def perceiver(self) -> Perceiver:
        return self._perceiver or make_perceiver(self.settings)

    @lazy
    def engine(self) -> Engine:
        return self._engine or make_engine(self.settings)

    def add_case(self, files: Files, procedure: str | None = None) -> Case:
        """A case from a file or a recording's parts. The same files give the same case. Nothing is analysed yet."""
        paths = [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
        if known := intake.find_case(self.store, paths, procedure, self.settings.max_upload):
            return known
        with intake.receive(self.store, self.settings.max_upload) as upload:
            for path in paths:
                with path.open("rb") as file:
                    upload.add(path.name, file)
            return upload.finish(procedure)

    def receive(self) -> AbstractContextManager[intake.Intake]:
        """`add_case` for streams."""
        if self.jobs.counts()["queued"] >= self.settings.max_queued:
            raise BusyError(f"{self.settings.max_queued} cases are waiting for analysis. Try again later.")
        return intake.receive(self.store, self.settings.max_upload)

    def case(self, case_id: str) -> Case:
        return self.jobs.with_status([self._stored(case_id)])[0]

    def offer_sample(self) -> None:
        """Add the sample case, unless this database has had it before."""
        with self.store.locks.hold(SAMPLE_ID):
            add_sample_case(self.store)

    def cases(self) -> list[Case]:
        """Newest first."""
        return self.jobs.with_status(self.store.cases.list())

    def delete(self, case_id: str) -> None:
        """Remove the footage, evidence, conversations and traces. A running job stops at its next chunk."""
        self.store.delete_case(self.case(case_id).id)

    def timeline(self, case_id: str) -> Timeline:
        return self.store.timeline(self._stored(case_id).id)

    def recording(self, case_id: str) -> Recording:
        return intake.open_recording(self.store, self._with_footage(case_id).parts)

    def name_procedure(self, case_id: str, procedure: str | None) -> Case:
        """None leaves the procedure to be recognised. Nothing is analysed yet."""
        intake.name_procedure(self.store, self._stored(case_id), procedure)
        return self.case(case_id)

    def change_procedure(self, case_id: str, procedure: str | None) -> Case:
        """`name_procedure`, and then a job analyses the case for the labels that hold for it."""
        case, named = self._stored(case_id), self.name_procedure(case_id, procedure)
        return self.enqueue(case_id, again=True) if case.parts and named.procedure != case.procedure else named

    def describe(
        self, case_id: str, name: str | None = None, details: Mapping[str, Detail | None] | None = None
    ) -> Case:
        """Rename a case, or change some of its details. None removes one."""
        self.store.cases.describe({self._stored(case_id).id: details or {}}, name)
        return self.case(case_id)

    def analysis(self, case_id: str, procedure: str | None = None) -> Analysis:
        case, settings = self._with_footage(case_id), self.settings
        return Analysis(self.store, self.perceiver, case, settings.fps, settings.hwaccel, procedure)

    def enqueue(self, case_id: str, *, again: bool = False) -> Case:
        """Have a job analyse the case. `again` also queues one that is ready, as after a change of pack."""
        if self._with_footage(case_id).status == "failed" or again:
            self.store.cases.reopen(case_id)
        case = self.case(case_id)
        if case.status == "queued":
            with suppress(BackendError):  # An unfinished case gets its job once the queue is back.
                self.jobs.start(case_id)
        return case

    def cancel(self, case_id: str) -> Case:
        """Stop the analysis and keep what it found. `enqueue` carries on from there. A live feed is ended."""
        if self._stored(case_id).status == "live":
            self.live.end(case_id)
        self.store.cases.mark_failed(self._stored(case_id).id, CANCELLED)
        with suppress(BackendError):  # A job also ends by itself when its case has an outcome.
            self.jobs.cancel(case_id)
        return self.case(case_id)

    def analyse(self, case_id: str, progress: Progress | None = None) -> Case:
        """Analyse the whole case here and now, without a job."""
        analysis = self.analysis(case_id)
        while not analysis.try_fill(analysis.needs(), progress):
            time.sleep(POLL_SECONDS)
        self.store.digests.renew(case_id)
        return self.store.cases.mark_ready(case_id)

    def library(self, deadline: Deadline | None = None) -> Library:
        """Every case but the sample. After an upgrade each is digested anew, which the deadline does not count."""
        deadline = deadline or Deadline()
        with deadline.paused():
            return Library(self.store, deadline.check)

    def provider(
        self,
        case_id: str,
        deadline: Deadline | None = None,
        *,
        procedure: str | None = None,
        wait: bool = False,
        progress: Progress | None = None,
    ) -> EvidenceProvider:
        case, procedure = self._stored(case_id), typed_procedure(procedure)
        deadline, here = deadline or Deadline(), self.settings.analyses
        if not case.parts:
            manifest = self.perceiver.manifest if case.status == "live" else None
            return StoredEvidence(self.store, case.id, procedure, manifest)
        try:
            analysis = self.analysis(case.id, procedure)
            evidence = CaseEvidence(
                self.store, analysis, self.jobs, deadline, in_process=here, wait=wait, progress=progress
            )
            evidence.recognise()
        except BackendError:
            if case.status != "ready":
                raise
            return StoredEvidence(self.store, case.id, procedure)  # A finished case needs no perception server.
        return evidence

    def ask(
        self,
        case_id: str,
        question: str,
        *,
        conversation_id: str | None = None,
        at: float | None = None,
        procedure: str | None = None,
        wait: bool = False,
        abandoned: threading.Event | None = None,
        on_step: OnStep | None = None,
        progress: Progress | None = None,
    ) -> Answer:
        """Unless `wait` is set, a case that a job is analysing or that was cancelled answers from what it has.

        Setting `abandoned` stops the question with an AbandonedError. `procedure` holds for this question alone.
        """
        checked_question(question, conversation_id, at)
        engine, deadline = self.engine, Deadline(self.settings.question_timeout, abandoned)
        at = self._now(case_id, at)
        provider = self._subject(case_id, deadline, at, procedure=procedure, wait=wait, progress=progress)
        return Inquiry(provider, conversation_id, at, deadline=deadline, on_step=on_step).ask(engine, question)

    def query(
        self,
        case_id: str,
        text: str,
        *,
        conversation_id: str | None = None,
        at: float | None = None,
        procedure: str | None = None,
        wait: bool = False,
        abandoned: threading.Event | None = None,
        progress: Progress | None = None,
    ) -> Answer:
        """`ask` for an expression of the query language. No language model is built. Raises QueryError."""
        deadline = Deadline(self.settings.question_timeout, abandoned)
        at = self._now(case_id, at)
        provider = self._subject(case_id, deadline, at, procedure=procedure, wait=wait, progress=progress)
        return Inquiry(provider, conversation_id, at, deadline=deadline).query(text)

    def evaluate(self, case_id: str, text: str, at: float | None, abandoned: threading.Event | None = None) -> Outcome:
        """`query` outside any conversation, so no trace is stored."""
        deadline, at = Deadline(self.settings.question_timeout, abandoned), self._now(case_id, at)
        if isinstance(subject := self._subject(case_id, deadline, at), Library):
            return run_across(subject, text)
        return run_query(CaseView(subject, at, deadline.check), text)

    def ask_about(self, files: Files, question: str, *, procedure: str | None = None, **options: Any) -> Answer:
        """`add_case`, then `ask` with these options. Only what the question needs is analysed."""
        checked_question(question, options.get("conversation_id"), options.get("at"))
        with self._added(files, procedure) as case:
            return self.ask(case.id, question, wait=True, **options)

    def query_about(self, files: Files, text: str, *, procedure: str | None = None, **options: Any) -> Answer:
        """`add_case`, then `query` with these options."""
        check_context(options.get("conversation_id"), options.get("at"))
        with self._added(files, procedure) as case:
            return self.query(case.id, text, wait=True, **options)

    @contextmanager
    def provisional(self, case: Case, *, is_new: bool) -> Iterator[Case]:
        """For files that came with a question. If that fails, nobody learns the case's id, so it goes."""
        try:
            yield case
        except AbandonedError:
            with suppress(SurgEyeError):  # The upload was whole, and whoever gave up waiting may well come back.
                self.enqueue(case.id)
            raise
        except SurgEyeError:
            with suppress(SurgEyeError):
                if is_new and all(trace.status == "failed" for trace in self.store.traces.list(case.id)):
                    self.delete(case.id)
            raise

    def _now(self, case_id: str, at: float | None) -> float | None:
        """A question about a live case is cut where the evidence ends when it is asked."""
        if case_id == LIBRARY_ID or (case := self._stored(case_id)).status != "live":
            return at
        if case.duration <= 1:
            raise BusyError("Nothing of this feed has been analysed yet. Ask again in a moment.")
        return live_now(case) if at is None else min(at, live_now(case))

    def _subject(
        self, case_id: str, deadline: Deadline, at: float | None, **options: Any
    ) -> EvidenceProvider | Library:
        """What a question is about."""
        if case_id != LIBRARY_ID:
            return self.provider(case_id, deadline, **options)
        if at is not None or options.get("procedure"):
            raise InputError("A question about all cases takes no `at` and no procedure. Put them in the question.")
        return self.library(deadline)

    def _added(self, files: Files, procedure: str | None) -> AbstractContextManager[Case]:
        began = time.time()
        case = self.add_case(files, procedure)
        return self.provisional(case, is_new=case.created_at >= began)

    def _stored(self, case_id: str) -> Case:
        """`case` without asking the job queue."""
        try:
            return self.store.cases.get(case_id)
        except NotFoundError:
            if case_id != SAMPLE_ID:
                raise
        self.offer_sample()
        return self.store.cases.get(case_id)

    def _with_footage(self, case_id: str) -> Case:
        case = self._stored(case_id)
        if not case.parts:
            until = " until its feed has ended" if case.status == "live" else ""
            raise InputError(f"Case {case.id} has no footage{until}.")
        return case
