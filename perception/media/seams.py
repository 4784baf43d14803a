"""Tells from the pictures whether one file carries on where another stops, as when a recorder splits an operation."""

from contextlib import closing

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.media.recording import Recording

_EVERY_FRAME = 1000
_APART = 0.5
_LEAST_CONTRAST, _LEAST_MOTION, _ALIKE = 4, 1, 0.85


def carries_on(before: Recording, after: Recording) -> bool:
    """The picture must move, and change less across the seam than it does in half a second on either side.

    So two operations that begin and end on black, on colour bars or on a logo are kept apart.
    """
    if (before.width, before.height) != (after.width, after.height):
        return False
    end = before.duration - 2 / _EVERY_FRAME
    earlier, last, first, later = (
        _middle(*each) for each in ((before, end - _APART), (before, end), (after, 0), (after, _APART))
    )
    if earlier is None or last is None or first is None or later is None:
        return False
    if min(last.std(), first.std()) < _LEAST_CONTRAST or np.corrcoef(last.ravel(), first.ravel())[0, 1] < _ALIKE:
        return False
    motions = np.abs(last - earlier).mean(), np.abs(later - first).mean()
    return bool(min(motions) > _LEAST_MOTION and np.abs(first - last).mean() < 0.75 * np.mean(motions))


def _middle(recording: Recording, time: float) -> NDArray[np.float32] | None:
    """A frame's centre, small and grey. The margins and captions of one recorder are alike in every operation."""
    with closing(recording.pictures(_EVERY_FRAME, time)) as pictures:
        image = next((picture.image for picture in pictures), None)
    if image is None:
        return None
    height, width = image.shape[:2]
    centre = image[height // 5 : height - height // 5, width // 4 : width - width // 4]
    return cv2.resize(centre, (48, 36), interpolation=cv2.INTER_AREA).mean(axis=2, dtype=np.float32)
