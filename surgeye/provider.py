"""Gets a question its evidence: from memory, by waiting for it, or as far as a running job has come."""

import time
from collections.abc import Sequence

from agent.deadline import Deadline
from memory_store.shared import SharedStore
from perception.spans import Spans
from skills.provider import Served
from surgeye.analysis import Analysis, Gaps, ModelError, Progress
from surgeye.jobs.queue import Jobs

POLL_SECONDS = 0.2
_LONGEST_PAUSE = 2.0


class CaseEvidence:
    """The `EvidenceProvider` of a case with footage, for one question."""

    def __init__(
        self,
        store: SharedStore,
        analysis: Analysis,
        deadline: Deadline,
        *,
        workers: Jobs | None = None,
        wait: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """Given `workers`, they fill the gaps instead of this process. With `wait`, no answer is partial.

        The deadline's clock stands still during analysis, so only the client's leaving ends that.
        """
        self.store, self.case_id, self._deadline = store, analysis.case.id, deadline
        self._analysis, self._workers, self._wait, self._progress = analysis, workers, wait, progress
        self._tried: Gaps = {}
        """Where a model failed. A question asks for its evidence several times, and must not retry each time."""

    def ensure(self, tasks: Sequence[str], start: float, end: float) -> Served:
        wanted = self._analysis.needs(tasks, start, end)
        needs = {task: spans - self._tried.get(task, Spans()) for task, spans in wanted.items()}
        if not self._analysis.lacks(needs):
            return "memory"
        request, pause = None, POLL_SECONDS
        try:
            with self._deadline.paused():
                while self._analysis.lacks(needs):
                    if self._job_is_running() and not self._wait:
                        return "partial"
                    if self._workers:
                        request = request or self._workers.request(self.case_id, tasks, start, end)
                        if self._workers.is_done(request):
                            break
                    elif self._analysis.try_fill(needs, self._report):
                        break
                    self._sleep(pause)
                    pause = min(1.5 * pause, _LONGEST_PAUSE)  # Many waiting questions must not slow the work down.
        except ModelError:  # The span is recorded as failed, which the answer will say.
            self._tried |= {task: spans | self._tried.get(task, Spans()) for task, spans in needs.items()}
        return "perception"

    def _report(self, share: float) -> None:
        """Called between chunks, each of which is stored by then."""
        self._deadline.check()
        if self._progress:
            self._progress(share)

    def _sleep(self, seconds: float) -> None:
        for _ in range(round(seconds / POLL_SECONDS)):
            time.sleep(POLL_SECONDS)
            self._deadline.check()

    def _job_is_running(self) -> bool:
        """A killed job leaves its status behind, but not its lock."""
        case = self.store.cases.get(self.case_id)
        return case.status == "analyzing" and self.store.locks.is_held(self._analysis.lock_name)
