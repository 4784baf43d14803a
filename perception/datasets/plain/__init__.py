"""Layouts for a user's own data."""

from perception.datasets.plain.coco import Coco
from perception.datasets.plain.frames import Frames
from perception.datasets.plain.intervals import Intervals
from perception.datasets.plain.masks import Masks
from perception.datasets.plain.mixed import Plain

__all__ = ["Coco", "Frames", "Intervals", "Masks", "Plain"]
