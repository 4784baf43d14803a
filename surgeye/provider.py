"""Gets a question its evidence: from memory, by waiting for it, or as far as a running job has come."""

import time
from collections.abc import Sequence

from agent.deadline import Deadline
from memory_store.store import Store
from perception.spans import Spans
from skills.provider import Served
from surgeye.analysis import POLL_SECONDS, Analysis, Gaps, ModelError, Progress
from surgeye.jobs.queue import Jobs

_LONGEST_PAUSE = 2.0


class _Cancelled(Exception):
    """The case was cancelled while this question analysed it."""


class CaseEvidence:
    """The `EvidenceProvider` of a case with footage, for one question."""

    def __init__(
        self,
        store: Store,
        analysis: Analysis,
        jobs: Jobs,
        deadline: Deadline,
        *,
        in_process: bool,
        wait: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """Unless `in_process`, a job fills the gaps. With `wait`, no answer is partial, even of a cancelled case.

        The deadline's clock stands still during analysis, so only the client's leaving ends that.
        """
        self.store, self.case_id, self._deadline = store, analysis.case.id, deadline
        self._analysis, self._jobs, self._in_process = analysis, jobs, in_process
        self.procedure, self._wait, self._progress = analysis.procedure, wait, progress
        self.manifest = analysis.manifest
        self._tried: Gaps = {}
        """Where a model failed. A question asks for its evidence several times, and must not retry each time."""

    def recognise(self) -> None:
        """The procedure decides which labels a question can name. A running job settles it first, so this waits."""
        self._ensure([], 0, 0, wait=True)

    def ensure(self, tasks: Sequence[str], start: float, end: float) -> Served:
        return self._ensure(tasks, start, end, self._wait)

    def _ensure(self, tasks: Sequence[str], start: float, end: float, wait: bool) -> Served:
        wanted = self._analysis.needs(tasks, start, end)
        needs = {task: spans - self._tried.get(task, Spans()) for task, spans in wanted.items()}
        if not self._analysis.lacks(needs):
            return "memory"
        request, pause = None, POLL_SECONDS
        try:
            with self._deadline.paused():
                while self._analysis.lacks(needs):
                    if self._is_cancelled():
                        return "memory"
                    if not wait and self._job_is_running():
                        return "partial"
                    if not self._in_process:
                        request = request or self._jobs.request(self.case_id, tasks, start, end, self.procedure)
                        if self._jobs.is_done(request):
                            break
                    elif self._analysis.try_fill(needs, self._report):
                        break
                    self._sleep(pause)
                    pause = min(1.5 * pause, _LONGEST_PAUSE)  # Many waiting questions must not slow the work down.
        except _Cancelled:
            pass
        except ModelError:  # The span is recorded as failed, which the answer will say.
            self._tried |= {task: spans | self._tried.get(task, Spans()) for task, spans in needs.items()}
        return "perception"

    def _report(self, share: float) -> None:
        """Called between chunks, each of which is stored by then."""
        self._deadline.check()
        if self._is_cancelled():
            raise _Cancelled
        if self._progress:
            self._progress(share)

    def _sleep(self, seconds: float) -> None:
        for _ in range(round(seconds / POLL_SECONDS)):
            time.sleep(POLL_SECONDS)
            self._deadline.check()

    def _is_cancelled(self) -> bool:
        return not self._wait and self._jobs.is_cancelled(self.case_id)

    def _job_is_running(self) -> bool:
        """A killed worker's job counts as running until it is adopted, but its lock is free."""
        return self.case_id in self._jobs.analysing() and self.store.locks.is_held(self._analysis.lock_name)
