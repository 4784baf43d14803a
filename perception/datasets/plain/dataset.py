"""A folder with any mix of label files, such as masks of anatomy and a sheet of phases, joined by operation."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from perception.datasets.as_evidence import Timeline, flags_by_second
from perception.datasets.dataset import Dataset
from perception.datasets.plain.episodes import close_intervals, interval_evidence
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.footage import Footage
from perception.datasets.plain.joining import join_stills, merged_labels, one_per_moment
from perception.datasets.plain.operations import Operation, group
from perception.datasets.plain.options import Given
from perception.datasets.plain.pictures import check_shape, turn_upright
from perception.datasets.plain.readers import LabelFiles
from perception.datasets.plain.statements import Still
from perception.datasets.plain.times import set_times
from perception.datasets.sample import Sample
from perception.errors import InputError
from perception.evidence import Evidence
from perception.procedure_names import canonical_procedure


class Plain(Dataset):
    """`root` is a folder, or one label file in it. With `only`, files in other formats are skipped."""

    format = "plain"

    def __init__(
        self, root: Path, name: str | None = None, given: Given | None = None, only: str | None = None
    ) -> None:
        self._folder = LabelFolder(root, given or Given())
        super().__init__(self._folder.root, name or self._folder.root.resolve().name)
        self.file, self.notes = self._folder.file, self._folder.notes
        self._files = LabelFiles(self._folder, only)
        self._settled: dict[str, Operation | InputError] = {}

    def has_label_files(self, *, near: bool = False) -> bool:
        """With `near`, in its own layout, and not just in subfolders that could each be a dataset."""
        return self._files.any(near=near)

    @property
    def procedure(self) -> str | None:
        return self._procedure

    @property
    def source(self) -> str:
        return self._folder.options.source or self.name

    def videos(self) -> list[str]:
        return list(self._operations)

    def footage(self, video: str) -> Path | None:
        return self._operations[video].footage

    def may_have_pixels(self, video: str) -> bool:
        return self.footage(video) is not None or any(still.image for still in self._operations[video].stills)

    def samples(self, video: str) -> list[Sample]:
        """Each labelled picture, and the labels of intervals at each whole second."""
        operation = self._settle(video)
        evidence = self._intervals(operation)
        seconds, samples = dict(flags_by_second(evidence)), []
        for still in operation.stills:
            sample = self._of(operation, still)
            if evidence.coverage and still.time is not None:
                # Between whole seconds, a picture has the labels that hold at both of them.
                before, after = (seconds.get(whole(still.time), {}) for whole in (math.floor, math.ceil))
                around = {task: flags for task, flags in before.items() if after.get(task) == flags}
                sample = replace(sample, labels=merged_labels(sample.labels, around))
            samples.append(sample)
        pictured = {sample.time for sample in samples}
        rest = (time for time in seconds if time not in pictured)
        samples += [self._sample(video, time=time, labels=seconds[time], footage=operation.footage) for time in rest]
        return sorted(samples, key=lambda sample: math.inf if sample.time is None else sample.time)

    def evidence(self, video: str) -> Evidence:
        operation = self._settle(video)
        if untimed := next((still for still in operation.stills if still.time is None), None):
            fix = (
                "`fps` in dataset.toml, or --fps, gives its rate" if untimed.extracted else "Name it as VIDEO_FRAME.jpg"
            )
            raise untimed.error(f"nothing gives the time of {untimed.name}, so it cannot go on a timeline. {fix}.")
        return self._evidence(operation, [self._of(operation, still) for still in one_per_moment(operation.stills)])

    def episodes(self, video: str) -> Evidence:
        operation = self._settle(video)
        timed = (self._of(operation, still) for still in operation.stills if still.time is not None)
        return self._evidence(operation, [replace(sample, boxes=None, mask=None) for sample in timed])

    @cached_property
    def _procedure(self) -> str | None:
        return canonical_procedure(self._folder.options.procedure)

    @cached_property
    def _operations(self) -> dict[str, Operation]:
        folder, statements = self._folder, self._files.read()
        operations = group(folder, statements, self.name)
        stills = [statement for statement in statements if isinstance(statement, Still)]
        unfilmed = (still for each in operations.values() if not each.footage for still in each.stills)
        lost = (
            still.name if still.name.suffix else folder.relative(still.file)
            for still in unfilmed
            if still.name and not (still.image or still.of_video)
        )
        self.notes.add("No picture was found for these, so they can be imported but not learnt from: {}.", *lost)
        if not self.file:
            used = {still.image for still in stills} | {operation.footage for operation in operations.values()}
            unused = (folder.relative(path) for path in (*folder.recordings, *folder.pictures) if path not in used)
            self.notes.add("Skipped, as no label file names them: {}.", *unused)
        folder.note_names()
        return operations

    @cached_property
    def _labels(self) -> dict[str, list[str]]:
        labels: dict[str, set[str]] = defaultdict(set)
        for interval in (interval for operation in self._operations.values() for interval in operation.intervals):
            labels[interval.task].add(interval.label)
        return {task: sorted(names) for task, names in labels.items()}

    def _settle(self, video: str) -> Operation:
        """Its times and pictures are looked at when it is first asked for, as that opens its footage."""
        if video not in self._settled:
            folder, operation = self._folder, self._operations[video]
            footage = Footage(operation.footage) if operation.footage else None
            try:
                set_times(folder, operation, footage)
                close_intervals(folder, operation, footage)
                for still in operation.stills:
                    turn_upright(still, folder)
                if footage:
                    check_shape(operation.stills, footage, folder)
                self._settled[video] = replace(operation, stills=join_stills(folder, operation.stills))
            except InputError as error:
                self._settled[video] = error  # Half of the work is done, so it cannot be tried again.
        if isinstance(settled := self._settled[video], InputError):
            raise settled
        return settled

    def _intervals(self, operation: Operation) -> Evidence:
        return interval_evidence(operation.intervals, self._labels)

    def _evidence(self, operation: Operation, samples: list[Sample]) -> Evidence:
        timeline = Timeline()
        timeline.add_samples(samples)
        timeline.add(self._intervals(operation))
        return timeline.evidence()

    def _of(self, operation: Operation, still: Still) -> Sample:
        return self._sample(
            operation.name,
            time=still.time,
            image=still.image,
            labels=still.labels,
            boxes=still.boxes,
            mask=still.mask,
            footage=None if still.time is None else operation.footage,
        )
