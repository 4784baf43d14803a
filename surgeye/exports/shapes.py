"""All of a case's boxes and masks in a window."""

from memory_store.store import Store
from memory_store.timeline import Timeline
from perception.evidence import DETECTION, SEGMENTATION, Shape
from perception.spans import Spans


def shapes_between(store: Store, timeline: Timeline, start: float, end: float, *, masks: bool = True) -> list[Shape]:
    """Those that overlap the window, in time order."""
    window = Spans.of(start, end)
    lanes = (*timeline.lanes(SEGMENTATION), *timeline.lanes(DETECTION))
    found = (shape for lane in lanes if lane.present & window for shape in store.shapes(lane, window, masks=masks))
    return sorted(found, key=lambda shape: shape.start)
