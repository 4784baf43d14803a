"""Chooses the boxes of the instruments that are present, and follows each through time with ByteTrack."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import compress, count
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from perception.evidence import Box, Shape
from perception.manifest import Pathway
from perception.stage import Candidate

_FIRST_BOX = 0.15
"""Once an instrument may be present its best box is believed, but a second of the same kind must convince."""
_MAX_LOST = 3.0  # seconds
_REACH = 0.25
"""Boxes grow by this much of the frame, per second between samples, before they are matched: tips move fast."""
_CANVAS = 1000


class BoxTracker:
    """Takes a pathway's samples in order of time.

    With `min_score`, it gives every box from that score on, and only those that would be kept anyway have a track.
    """

    def __init__(self, pathway: Pathway, min_score: float | None = None) -> None:
        self._pathway, self._min_score, self._names = pathway, min_score, set(pathway.names)
        self._trackers: dict[str, _Tracker] = {}
        self._numbers = count(1)
        self._order: dict[int, int] = {}
        """Tracks are numbered as they appear, so more footage renames none."""

    def follow(
        self, start: float, end: float, candidates: Sequence[Candidate], present: NDArray[np.bool_]
    ) -> list[Shape]:
        """One sample's boxes, given which of the labels may be present in it."""
        tracks: dict[Candidate, int | None] = {}
        doubtful: set[Candidate] = set()
        for label in compress(self._pathway.labels, present):
            boxes = distinct([each for each in candidates if each.label == label.name])
            if believed := boxes[:1] + [box for box in boxes[1:] if box.score >= label.further.absent]:
                doubtful |= {box for box in believed[1:] if box.score < label.further.present}
                if label.name not in self._trackers or start - self._trackers[label.name].until > _MAX_LOST:
                    self._trackers[label.name] = _Tracker(end - start, self._numbers)
                tracks |= zip(believed, self._trackers[label.name].follow(believed, end), strict=True)

        shapes, least = [], self._min_score
        for box in candidates:
            if box in tracks if least is None else box.label in self._names and box.score >= least:
                track = self._order.setdefault(number, len(self._order) + 1) if (number := tracks.get(box)) else None
                unsure = least is None and box in doubtful
                shapes.append(
                    Shape(self._pathway.task, box.label, start, end, box.box, box.score, track, unsure=unsure)
                )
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
