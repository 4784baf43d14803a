"""Fills the gaps in a case's evidence. Jobs ask for everything and questions for what they need, alike."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import replace
from typing import TypeVar

from prometheus_client import Counter as Metric

from agent.deadline import AbandonedError
from memory_store.cases import Case
from memory_store.store import Store
from memory_store.twins import borrow_outputs
from perception import cores
from perception.cores import Work
from perception.errors import BackendError, SurgEyeError
from perception.evidence import Coverage, Evidence, Finding
from perception.local import LocalPerceiver
from perception.manifest import RECOGNISER
from perception.prefetch import ahead
from perception.procedure import Procedure, Recognition
from perception.recognition import recognise_recording
from perception.spans import Spans
from perception.stage import FrameOutput, Perceiver, Picture
from perception.temporal import interpret
from surgeye.intake import open_recording

CHUNK_FRAMES = 16
CHUNK_SECONDS = 30.0
"""A chunk is stored in one transaction, and is all that a crash can lose."""
CONTEXT_SECONDS = 10.0
"""The least that is analysed on each side of a window, so that smoothing and tracking see what a job's would."""
POLL_SECONDS = 0.2
"""How often to try again while someone else is analysing the case."""
_GIVE_UP_AFTER = 3
_TURN_FRAMES = 8
"""A question waits for this many frames at most."""

Progress = Callable[[float], None]
Gaps = dict[str, Spans]
Timed = TypeVar("Timed", Coverage, Finding)

log = logging.getLogger(__name__)
_FRAMES = Metric("surgeye_frames_analysed", "Frames that went through the per-frame stage and were stored.")


class ModelError(SurgEyeError):
    """A model raised. The span is recorded as failed, and the other tasks and spans were still analysed."""


class _Outdated(Exception):
    """The procedure was named or unnamed during the analysis, which changes the tasks to run."""


class Analysis:
    """One case under one pack."""

    def __init__(
        self,
        store: Store,
        perceiver: Perceiver,
        case: Case,
        fps: float = 1.0,
        hwaccel: str | None = None,
        procedure: str | None = None,
    ) -> None:
        """`procedure` stands in for the case's own."""
        self.procedure = procedure
        self._store, self._perceiver, self._fps, self._hwaccel = store, perceiver, fps, hwaccel
        self.case, self.manifest = case, perceiver.manifest
        self.lock_name = f"analysis:{case.id}"
        self._identity = self.manifest.identity
        self._lost = store.feeds.gaps(case.id)
        """Where a live feed was interrupted. Anything may have happened there, so it never gets evidence."""
        # Samples at another rate would not tile with these, so they are another source.
        name = self._identity if fps == 1 else f"{self._identity} at {fps:g} fps"
        packs = {source.name: source for source in store.sources.of(case.id) if source.kind == "pack"}
        if self.manifest.recogniser and not packs and not case.recognition:
            # What an earlier pack found stays on show until there is a verdict. For a new case, nothing is assumed.
            store.cases.set_recognition(case.id, Recognition(self.manifest.recogniser.procedure))
        self.source = packs.get(name) or store.sources.add(
            case.id, "pack", name, Evidence(labels=self.manifest.labels), self.manifest.procedure
        )

    def needs(self, tasks: Sequence[str] | None = None, start: float = 0.0, end: float | None = None) -> Gaps:
        """By task, the time that must be analysed to speak about a window."""
        whole = Spans.of(0, self.case.duration)
        needs = {}
        for task in self.manifest.tasks:
            if tasks is None or task in tasks:
                context = max(CONTEXT_SECONDS, *(4 * p.smoothing for p in self.manifest.pathways_of(task).values()))
                window = Spans.of(start - context, whole.end if end is None else end + context)
                needs[task] = whole if self.manifest.needs_whole_case(task) else whole & window
        return needs

    def lacks(self, needs: Gaps) -> bool:
        """Whether any of these needs is unmet, or the procedure has still to be recognised."""
        case = self._store.cases.get(self.case.id)
        unmet = (spans - self._interpreted(task) for task, spans in self._allowed(needs, case).items())
        return self._awaits_recognition(case) or any(unmet)

    def unanalysed(self, needs: Gaps) -> Spans:
        """The time in which the per-frame stage has still to run for some task."""
        allowed, analysed = self._allowed(needs, self._store.cases.get(self.case.id)), self._store.outputs.analysed
        return Spans.union(spans - analysed(self.source, task) for task, spans in allowed.items()) - self._lost

    def turn(self, work: Work) -> AbstractContextManager[object]:
        """A block in which to `perceive`, so that the models do not fight the language model for the processor."""
        return cores.turn(work) if self._takes_turns() else nullcontext()

    def perceive(
        self, pictures: Sequence[Picture], tasks: Sequence[str], unstored: Sequence[str] = ()
    ) -> list[FrameOutput]:
        """Run and store the per-frame stage."""
        return self._stored(pictures, tasks, self._outputs(pictures, [*tasks, *unstored]))

    def interpret_again(self) -> None:
        """Replace what the causal stage found while the case was live."""
        for task in self.manifest.tasks:
            self._interpret_task(task)

    def try_fill(self, needs: Gaps, progress: Progress | None = None, *, publish: bool = False) -> bool:
        """Analyse what is missing, unless someone else is analysing this case: then do nothing and return False.

        `progress` gets the share of `needs` that is done, and may raise to stop. With `publish`, the timeline grows
        on the way.
        """
        with self._store.locks.attempt(self.lock_name) as ours:
            while ours:
                with suppress(_Outdated):
                    self._fill_allowed(needs, progress or (lambda share: None), publish)
                    break
            return ours

    def _fill_allowed(self, needs: Gaps, progress: Progress, publish: bool) -> None:
        allowed = self._allowed(needs, self._recognised())

        def between_chunks(share: float) -> None:
            progress(share)
            case = self._store.cases.get(self.case.id)
            if self._awaits_recognition(case) or self._allowed(needs, case).keys() != allowed.keys():
                raise _Outdated

        try:
            self._fill(allowed, between_chunks, publish)
        except Exception:
            with suppress(SurgEyeError):  # What was analysed before the fault is still evidence.
                self._interpret(allowed)
            raise
        self._interpret(allowed)

    def _awaits_recognition(self, case: Case) -> bool:
        spec = self.manifest.recogniser
        if spec is None or self.procedure or case.procedure:
            return False
        return case.recognition is None or case.recognition.recogniser != spec.identity

    def _recognised(self) -> Case:
        """The case as it is now, with a verdict on its procedure if it needs one."""
        if (spec := self.manifest.recogniser) and self._awaits_recognition(self._store.cases.get(self.case.id)):
            recording = open_recording(self._store, self.case.parts, hwaccel=self._hwaccel)
            try:
                with self.turn(Work.BULK):
                    recognition = recognise_recording(spec, recording, self._perceiver)
            except SurgEyeError:
                raise
            except Exception as error:
                log.exception("model failed", extra={"case_id": self.case.id, "task": RECOGNISER})
                raise _failure(RECOGNISER, error) from error
            self._store.cases.set_recognition(self.case.id, recognition)
        return self._store.cases.get(self.case.id)

    def _allowed(self, needs: Gaps, case: Case) -> Gaps:
        """Without the tasks that have no label for the case's procedure."""
        procedure = Procedure.of(self.procedure or case.procedure, case.recognition, self.manifest.procedure)
        labels = self.manifest.labels
        return {task: spans for task, spans in needs.items() if any(map(procedure.allows, labels[task]))}

    def _fill(self, needs: Gaps, progress: Progress, publish: bool) -> None:
        borrow_outputs(self._store.database, self.source)
        gaps = {task: spans - self._store.outputs.analysed(self.source, task) for task, spans in needs.items()}
        total = sum(spans.duration for spans in needs.values())
        faults: dict[str, Exception] = {}
        streaks: Counter[str] = Counter()
        publish_at = 0.0
        try:
            with closing(ahead(self._chunks(gaps))) as chunks:
                for chunk in chunks:
                    for tasks, pictures in _by_missing_tasks(chunk, gaps).items():
                        tasks = tuple(task for task in tasks if streaks[task] < _GIVE_UP_AFTER)
                        failed = self._analyse(pictures, tasks) if tasks else {}
                        faults |= failed
                        for task in tasks:
                            streaks[task] = streaks[task] + 1 if task in failed else 0
                    if all(streaks[task] >= _GIVE_UP_AFTER for task, spans in gaps.items() if spans):
                        break
                    if publish and (began := time.monotonic()) >= publish_at:
                        # The temporal stage goes over the whole case, so it gets a tenth of the time at most.
                        # Its first run is mostly imports, and says nothing about the next.
                        self._interpret(needs)
                        publish_at = began + 10 * (time.monotonic() - began) * bool(publish_at)
                    rest = Spans.of(chunk[-1].end, self.case.duration)
                    progress(1 - sum((spans & rest).duration for spans in gaps.values()) / total)
        except AbandonedError:
            raise  # The rest has not failed. It is only not analysed yet.
        except SurgEyeError:
            with suppress(SurgEyeError):
                self._mark_failed(gaps)
            raise
        if faults:
            self._mark_failed({task: gaps[task] for task in faults})
            task, fault = next(iter(faults.items()))
            raise _failure(task, fault) from fault

    def _chunks(self, gaps: Gaps) -> Iterator[list[Picture]]:
        missing = Spans(run for spans in gaps.values() for run in spans)
        if not missing:
            return
        recording = open_recording(self._store, self.case.parts, hwaccel=self._hwaccel)
        for start, end in missing:
            chunk: list[Picture] = []
            for picture in recording.pictures(self._fps, start, end):
                chunk.append(picture)
                if len(chunk) == CHUNK_FRAMES or picture.end - chunk[0].start >= CHUNK_SECONDS:
                    yield chunk
                    chunk = []
            if chunk:
                yield chunk

    def _analyse(self, pictures: Sequence[Picture], tasks: Sequence[str]) -> dict[str, Exception]:
        """Run and store the per-frame stage. Returns the tasks whose model raised."""
        outputs: list[FrameOutput] = []
        try:
            size = _TURN_FRAMES if self._takes_turns() else len(pictures)
            for first in range(0, len(pictures), size):
                with self.turn(Work.BULK):
                    outputs += self._outputs(pictures[first : first + size], tasks)
        except SurgEyeError:
            raise
        except Exception as error:
            if len(tasks) > 1:  # Find the one at fault, and keep the others.
                return {task: fault for task in tasks for fault in self._analyse(pictures, [task]).values()}
            log.exception("model failed", extra={"case_id": self.case.id, "task": tasks[0]})
            return {tasks[0]: error}
        self._stored(pictures, tasks, outputs)
        return {}

    def _takes_turns(self) -> bool:
        return isinstance(self._perceiver, LocalPerceiver) and self._perceiver.device_name == "cpu"

    def _outputs(self, pictures: Sequence[Picture], tasks: Sequence[str]) -> list[FrameOutput]:
        images = [picture.image for picture in pictures if picture.image is not None]
        outputs = iter(self._perceiver.perceive(images, tasks) if images else [])
        return [FrameOutput(unusable="damaged") if picture.image is None else next(outputs) for picture in pictures]

    def _stored(
        self, pictures: Sequence[Picture], tasks: Sequence[str], outputs: list[FrameOutput]
    ) -> list[FrameOutput]:
        if self._perceiver.manifest is not self.manifest and self._perceiver.manifest.identity != self._identity:
            raise BackendError("The perception server changed its pack during the analysis.")
        frames = [(picture.start, picture.end, output) for picture, output in zip(pictures, outputs, strict=True)]
        self._store.outputs.add(self.source, tasks, frames)
        _FRAMES.inc(len(frames))
        return outputs

    def _interpret(self, needs: Gaps) -> None:
        for task in needs:
            if self._store.outputs.analysed(self.source, task) - self._interpreted(task):
                self._interpret_task(task)

    def _interpret_task(self, task: str) -> None:
        evidence = interpret(self.manifest, task, self._store.outputs.load(self.source, task))
        if self._lost:
            evidence.coverage = _outside(evidence.coverage, self._lost)
            evidence.findings = _outside(evidence.findings, self._lost)
        self._store.sources.replace(self.source, task, evidence)

    def _interpreted(self, task: str) -> Spans:
        return self._store.sources.interpreted(self.source, task) | self._lost

    def _mark_failed(self, gaps: Gaps) -> None:
        recorded = self._store.timeline(self.case.id)
        for task, spans in gaps.items():
            for start, end in spans - self._store.outputs.analysed(self.source, task) - recorded.spans(task, "failed"):
                self._store.sources.mark_failed(self.source, [task], start, end)


def _outside(items: Sequence[Timed], spans: Spans) -> list[Timed]:
    parts = ((item, part) for item in items for part in Spans.of(item.start, item.end) - spans)
    return [replace(item, start=start, end=end) for item, (start, end) in parts]


def _failure(task: str, fault: Exception) -> ModelError:
    return ModelError(f"The {task} model failed ({type(fault).__name__}: {str(fault)[:200]}).")


def _by_missing_tasks(chunk: Sequence[Picture], gaps: Gaps) -> dict[tuple[str, ...], list[Picture]]:
    """Earlier questions leave each task with gaps of its own, and no task sees a frame twice."""
    groups: dict[tuple[str, ...], list[Picture]] = {}
    for picture in chunk:
        tasks = tuple(task for task, spans in gaps.items() if spans.within(picture.start, picture.end))
        groups.setdefault(tasks, []).append(picture)
    return groups
