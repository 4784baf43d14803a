"""Chooses the boxes of the instruments that are present, and follows each through time with ByteTrack."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import count
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from perception.evidence import Box, Shape
from perception.manifest import Pathway
from perception.stage import Candidate
from perception.temporal.series import Series

_FIRST_BOX = 0.15
"""Once an instrument may be present its best box is believed, but a second of the same kind must convince."""
_MAX_LOST = 3.0  # seconds
_REACH = 0.25
"""Boxes grow by this much of the frame, per second between samples, before they are matched: tips move fast."""
_CANVAS = 1000


def tracked_boxes(
    pathway: Pathway,
    series: Series,
    candidates: Sequence[Sequence[Candidate]],
    present: NDArray[np.bool_],
    min_score: float | None,
) -> list[Shape]:
    """With `min_score`, every box from that score on, of which only those that would be kept anyway have a track."""
    kept: list[dict[Candidate, int | None]] = [{} for _ in candidates]
    numbers, doubtful = count(1), set()
    for column, label in enumerate(pathway.labels):
        tracker = None
        for index in np.flatnonzero(present[:, column]).tolist():
            boxes = distinct([each for each in candidates[index] if each.label == label.name])
            if believed := boxes[:1] + [box for box in boxes[1:] if box.score >= label.further.absent]:
                doubtful |= {(index, box) for box in believed[1:] if box.score < label.further.present}
                start, end = series.starts[index], series.ends[index]
                if tracker is None or start - tracker.until > _MAX_LOST:
                    tracker = _Tracker(end - start, numbers)
                kept[index] |= zip(believed, tracker.follow(believed, end), strict=True)

    shapes, names = [], set(pathway.names)
    order: dict[int, int] = {}  # Tracks are numbered as they appear, so more footage renames none.
    for index, (start, end, tracks) in enumerate(zip(series.starts.tolist(), series.ends.tolist(), kept, strict=True)):
        for box in candidates[index]:
            if box in tracks if min_score is None else box.label in names and box.score >= min_score:
                track = order.setdefault(number, len(order) + 1) if (number := tracks.get(box)) else None
                unsure = min_score is None and (index, box) in doubtful
                shapes.append(Shape(pathway.task, box.label, start, end, box.box, box.score, track, unsure=unsure))
    return shapes


def distinct(boxes: Sequence[Candidate]) -> list[Candidate]:
    """One label's boxes, best first, without those that outline the same thing as a better one."""
    kept: list[Candidate] = []
    for box in sorted(boxes, key=lambda each: -each.score):
        if box.score >= _FIRST_BOX and not any(_nested(box.box, each.box) for each in kept):
            kept.append(box)
    return kept


def _nested(a: Box, b: Box) -> bool:
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared > 0.6 * min((a[2] - a[0]) * (a[3] - a[1]), (b[2] - b[0]) * (b[3] - b[1]))


class _Tracker:
    """ByteTrack for one label, as it would otherwise match across labels.

    A server that is installed without the local models has no ultralytics, and its boxes have no tracks.
    """

    def __init__(self, step: float, numbers: Iterator[int]) -> None:
        self.until = 0.0
        self._numbers, self._known = numbers, dict[int, int]()
        self._growth = np.array([-1, -1, 1, 1]) * _REACH * min(step, 2.0)
        self._tracker = None
        if find_spec("ultralytics"):
            from perception.yolo import BYTETracker

            # The boxes are already believed, so any of them may start a track.
            scores = {"track_high_thresh": 0.0, "track_low_thresh": 0.0, "new_track_thresh": 0.0, "fuse_score": False}
            self._tracker = BYTETracker(
                SimpleNamespace(track_buffer=max(1, round(_MAX_LOST / step)), match_thresh=0.9, **scores)
            )

    def follow(self, boxes: Sequence[Candidate], until: float) -> list[int | None]:
        self.until = until
        if self._tracker is None:
            return [None] * len(boxes)
        from perception.yolo import Boxes

        rows = np.array([[*((each.box + self._growth) * _CANVAS), each.score, 0] for each in boxes])
        self._tracker.update(Boxes(rows, (_CANVAS, _CANVAS)))
        # `update` reports a track only from its second box on.
        ids = {
            int(track.idx): track.track_id
            for track in self._tracker.tracked_stracks
            if track.frame_id == self._tracker.frame_id
        }
        for new in ids.values():
            if new not in self._known:
                self._known[new] = next(self._numbers)
        return [self._known[ids[index]] if index in ids else next(self._numbers) for index in range(len(boxes))]
