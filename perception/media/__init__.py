"""Recordings as they come: any video, DICOM file or still image, whole or in parts, as timed upright pictures."""

from perception.media.extents import Opener
from perception.media.recording import Recording

__all__ = ["Opener", "Recording"]
