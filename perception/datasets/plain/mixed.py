"""A folder with any mix of the plain layouts, such as masks of anatomy and a CSV of phases."""

import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from perception.datasets.as_evidence import Timeline
from perception.datasets.label_files import natural_order
from perception.datasets.names import name_key
from perception.datasets.plain.coco import Coco
from perception.datasets.plain.frames import Frames
from perception.datasets.plain.intervals import Intervals
from perception.datasets.plain.layout import PlainLayout
from perception.datasets.plain.masks import Masks
from perception.datasets.plain.tables import holds_intervals
from perception.datasets.sample import Sample
from perception.evidence import Evidence


class Plain(PlainLayout):
    format = "plain"

    @cached_property
    def _layouts(self) -> list[PlainLayout]:
        if self.file:
            kind = Coco if self.file.suffix.lower() == ".json" else Intervals if holds_intervals(self.file) else Frames
            return [kind(self.file, self.name)]
        return [kind(self.root, self.name) for kind in (Masks, Coco, Frames, Intervals)]

    @cached_property
    def _parts(self) -> dict[str, list[tuple[PlainLayout, str]]]:
        """For each video, the layouts that label it and what they call it."""
        names: dict[str, str] = {}
        parts: dict[str, list[tuple[PlainLayout, str]]] = {}
        for layout in self._layouts:
            for video in layout.videos():
                parts.setdefault(names.setdefault(name_key(video), video), []).append((layout, video))
        if len(parts) == 2 and self.name in parts:  # Files that name no video are about the folder's only one.
            unnamed = parts.pop(self.name)
            next(iter(parts.values())).extend(unnamed)
        return parts

    def label_files(self) -> list[Path]:
        return [path for layout in self._layouts for path in layout.label_files()]

    def videos(self) -> list[str]:
        return sorted(self._parts, key=natural_order)

    def samples(self, video: str) -> list[Sample]:
        moments: dict[object, Sample] = {}
        for layout, name in self._parts[video]:
            for sample in layout.samples(name):
                key = (sample.image or id(sample)) if sample.time is None else sample.time
                earlier = moments.get(key)
                if earlier and earlier.image and sample.image not in (None, earlier.image):
                    key, earlier = sample.image, moments.get(sample.image)
                moments[key] = _joined(earlier, sample)
        operation, footage = self.operation(video), self.footage(video)
        return [
            replace(sample, video=video, operation=operation, footage=None if sample.time is None else footage)
            for sample in sorted(moments.values(), key=lambda sample: math.inf if sample.time is None else sample.time)
        ]

    def evidence(self, video: str) -> Evidence:
        timeline = Timeline()
        for layout, name in self._parts[video]:
            timeline.add(layout.evidence(name))
        return timeline.evidence()


def _joined(earlier: Sample | None, later: Sample) -> Sample:
    if earlier is None:
        return later
    tasks = {**earlier.labels, **later.labels}
    return replace(
        earlier,
        image=earlier.image or later.image,
        labels={task: {**earlier.labels.get(task, {}), **later.labels.get(task, {})} for task in tasks},
        boxes=later.boxes if earlier.boxes is None else earlier.boxes,
        mask=earlier.mask or later.mask,
    )
