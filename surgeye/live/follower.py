"""Analyses a feed as it arrives: the per-frame stage of an upload, and then the causal temporal stage."""

import io
import logging
import math
import threading
import time
from collections.abc import Sequence

from PIL import Image

from memory_store.feeds import folder
from memory_store.store import Store
from perception.cores import Work
from perception.errors import NotFoundError, SurgEyeError
from perception.manifest import RECOGNISER
from perception.media.part import MAX_SECONDS
from perception.procedure import Recognition
from perception.recognition import recognise_outputs
from perception.stage import FrameOutput, Perceiver, Picture, TimedOutput
from perception.temporal.causal import causal_stage
from surgeye.analysis import Analysis
from surgeye.live.finish import finish
from surgeye.live.sampler import Sample, Sampler
from surgeye.live.watching import Watcher
from surgeye.settings import Settings

SILENCE_SECONDS = 180.0
"""A feed whose sender says nothing for this long is ended."""
_POLL_SECONDS, _RETRY_SECONDS = 0.25, 5.0
_AT_ONCE_SECONDS, _MOST_AT_ONCE = 2, 8
_FIRST_VERDICT, _VERDICT_EVERY = 8, 64
"""Usable frames. Each verdict is a chance to be wrong, so they come at 8, 16, 32 and 64, and then no more often."""

log = logging.getLogger(__name__)


def picture_key(case_id: str) -> str:
    return f"{folder(case_id)}/picture.jpg"


def follow(store: Store, perceiver: Perceiver, settings: Settings, case_id: str, stopping: threading.Event) -> None:
    """Until the case is no longer live, or `stopping` is set. It returns at once if another process is following it.

    Everything that it needs is stored, so after a fault or a kill it carries on from the newest footage.
    """
    with store.locks.attempt(f"feed:{case_id}") as ours:
        began = time.time()
        while ours and not stopping.is_set():
            try:
                if (feed := store.feeds.get(case_id)) is None:
                    return
                if feed.ended:
                    finish(store, perceiver, settings, case_id)
                elif not _has_ended(store, case_id, began):
                    _Follower(store, perceiver, settings, case_id).run(stopping, began)
            except Exception as error:
                _report(store, case_id, error)
                stopping.wait(_RETRY_SECONDS)


def _report(store: Store, case_id: str, error: Exception) -> None:
    try:
        store.cases.get(case_id)
    except NotFoundError:  # Deleted, perhaps just as a file was stored.
        store.media.delete_case(case_id)
        return
    is_known = isinstance(error, SurgEyeError)
    log.error("feed not analysed: %s", error, exc_info=not is_known, extra={"case_id": case_id})
    store.feeds.update(case_id, problem=str(error) if is_known else f"Analysis failed ({type(error).__name__}).")


def _has_ended(store: Store, case_id: str, followed_since: float) -> bool:
    """Silence counts only while it is followed, since a sender cannot reach a server that is down."""
    feed, duration = store.feeds.get(case_id), store.cases.get(case_id).duration
    if feed is None or feed.ended:
        return True
    if time.time() - max(feed.heard_at, followed_since) > SILENCE_SECONDS or duration > MAX_SECONDS - 60:
        store.feeds.update(case_id, ended=True)
        return True
    return False


class _Follower:
    def __init__(self, store: Store, perceiver: Perceiver, settings: Settings, case_id: str) -> None:
        self._store, self._case_id, self._fps = store, case_id, settings.fps
        self._analysis = Analysis(store, perceiver, store.cases.get(case_id), settings.fps)
        self._manifest, self._until = self._analysis.manifest, self._analysis.case.duration
        self._stages = {task: causal_stage(self._manifest, task) for task in self._manifest.tasks}
        self._watcher = Watcher(store, case_id, self._manifest)
        self._take: int | None = None
        self._looks: list[FrameOutput] = []
        for task in filter(self._manifest.needs_whole_case, self._stages):
            for earlier in store.outputs.load(self._analysis.source, task):
                if earlier.end <= self._until:
                    self._stages[task].add(earlier, unbroken=False)

    def run(self, stopping: threading.Event, followed_since: float) -> None:
        with Sampler(self._store, self._case_id, self._fps, self._until) as sampler:
            while not stopping.is_set() and not _has_ended(self._store, self._case_id, followed_since):
                if sampler.wait(_POLL_SECONDS):
                    self._step(sampler)
                self._watcher.check()

    def _step(self, sampler: Sampler) -> None:
        case = self._store.cases.get(self._case_id)
        labels = self._manifest.labels
        tasks = [task for task in labels if any(label.holds_for(case.procedure) for label in labels[task])]
        is_known = case.procedure or (case.recognition and case.recognition.verdict == "recognised")
        checks = [RECOGNISER] if self._manifest.recogniser and not is_known else []
        with self._analysis.turn(Work.LIVE):  # First, so that the samples are the newest after any wait.
            samples = sampler.take(self._until, min(math.ceil(_AT_ONCE_SECONDS * self._fps), _MOST_AT_ONCE))
            outputs = self._analysis.perceive([sample.picture for sample in samples], tasks, checks)
        for output in outputs:
            self._recognise(output)
        is_fresh = samples[-1].picture.end > self._until
        if is_fresh:
            self._show(samples[-1].picture)
        self._publish(samples, outputs, tasks, is_fresh)
        if is_fresh:
            self._watcher.add(sample.picture for sample in samples)

    def _publish(
        self, samples: Sequence[Sample], outputs: Sequence[FrameOutput], tasks: Sequence[str], is_fresh: bool
    ) -> None:
        added = []
        for sample, output in zip(samples, outputs, strict=True):
            start, end, unbroken = sample.picture.start, sample.picture.end, sample.take == self._take
            added += [
                self._stages[t].add(TimedOutput(start, end, output.tasks.get(t)), unbroken=unbroken) for t in tasks
            ]
            if is_fresh:
                self._until, self._take = end, sample.take
        shown_at = samples[-1].received_at if is_fresh else None
        self._store.feeds.publish(self._analysis.source, added, self._until, shown_at)

    def _recognise(self, output: FrameOutput) -> None:
        """From all the footage so far. The verdict names no recogniser, so the whole case is judged in the end."""
        if not (spec := self._manifest.recogniser) or RECOGNISER not in output.tasks:
            return
        self._looks.append(FrameOutput(tasks={RECOGNISER: output.tasks[RECOGNISER]}))
        count = len(self._looks)
        if count % _VERDICT_EVERY == 0 or (count >= _FIRST_VERDICT and count.bit_count() == 1):
            found = recognise_outputs(spec, self._looks)
            self._store.cases.set_recognition(self._case_id, Recognition(found.procedure, found.verdict, found.frames))

    def _show(self, picture: Picture) -> None:
        if picture.image is not None:
            content = io.BytesIO()
            Image.fromarray(picture.image).save(content, "JPEG", quality=85)
            content.seek(0)
            self._store.media.put(picture_key(self._case_id), content)
