"""Gets a question its evidence: from memory, by waiting for it, or as far as a running job has come."""

import time
from collections.abc import Sequence
from contextlib import suppress

from memory_store.shared import SharedStore
from skills.provider import Served
from surgeye.analysis import Analysis, ModelError, Progress
from surgeye.jobs import Jobs

POLL_SECONDS = 0.2
_LONGEST_PAUSE = 2.0


class CaseEvidence:
    """The `EvidenceProvider` of a case with footage."""

    def __init__(
        self,
        store: SharedStore,
        analysis: Analysis,
        *,
        workers: Jobs | None = None,
        wait: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """Given `workers`, they fill the gaps instead of this process. With `wait`, no answer is partial."""
        self.store, self.case_id = store, analysis.case.id
        self._analysis, self._workers, self._wait, self._progress = analysis, workers, wait, progress

    def ensure(self, tasks: Sequence[str], start: float, end: float) -> Served:
        needs = self._analysis.needs(tasks, start, end)
        if not self._analysis.lacks(needs):
            return "memory"
        request, pause = None, POLL_SECONDS
        with suppress(ModelError):  # The span is recorded as failed, which the answer will say.
            while self._analysis.lacks(needs):
                if self._job_is_running() and not self._wait:
                    return "partial"
                if self._workers:
                    request = request or self._workers.request(self.case_id, tasks, start, end)
                    if self._workers.is_done(request):
                        break
                elif self._analysis.try_fill(needs, self._progress):
                    break
                time.sleep(pause)
                pause = min(1.5 * pause, _LONGEST_PAUSE)  # Many waiting questions must not slow the work down.
        return "perception"

    def _job_is_running(self) -> bool:
        """A killed job leaves its status behind, but not its lock."""
        case = self.store.cases.get(self.case_id)
        return case.status == "analyzing" and self.store.locks.is_held(self._analysis.lock_name)
