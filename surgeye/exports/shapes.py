"""All of a case's boxes and masks in a window."""

from memory_store.store import Store
from memory_store.timeline import Timeline
from perception.evidence import DETECTION, SEGMENTATION, Shape
from perception.spans import Spans


def shapes_between(store: Store, timeline: Timeline, start: float, end: float, *, unsure: bool = False) -> list[Shape]:
    """Those of the labels that are present in the window, or else `unsure`, in time order."""
    window = Spans.of(start, end)
    lanes = (*timeline.lanes(SEGMENTATION), *timeline.lanes(DETECTION))
    shown = (lane for lane in lanes if (lane.unsure if unsure else lane.present) & window)
    found = (shape for lane in shown for shape in store.shapes(lane, window, masks=True, unsure=unsure))
    return sorted(found, key=lambda shape: shape.start)
