"""Picks the frame that a player shows at each tick of the sampling rate."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from perception.media.part import Shot
from perception.stage import Picture

ROUNDING = 0.0006
"""Matroska and FLV round timestamps to milliseconds, so a frame this close after a tick is on it."""


def sample(shots: Iterable[Shot], fps: float, start: float, end: float, duration: float) -> Iterator[Picture]:
    """The pictures that overlap `[start, end)`. Each lasts until the next begins."""
    chosen = chain(_choose(shots, fps, duration), [(duration, Shot(duration, 0, 0, None))])
    for (begins, shot), (ends, _) in pairwise(chosen):
        if ends > max(start, begins):
            yield Picture(begins, ends, shot.width, shot.height, shot.render() if shot.render else None)
        if ends >= end:
            return


def ticks_between(time: float, until: float, fps: float) -> range:
    """The ticks at which a frame is on screen."""
    return range(math.ceil((time - ROUNDING) * fps), math.ceil((until - ROUNDING) * fps))


def _choose(shots: Iterable[Shot], fps: float, duration: float) -> Iterator[tuple[float, Shot]]:
    """Each sampled frame with the time from which it stands, which depends on that frame alone."""
    for shot, following in pairwise(chain(shots, [Shot(duration, 0, 0, None)])):
        ticks = ticks_between(shot.time, following.time, fps)
        if not ticks:
            continue
        if shot.render is None:
            yield from ((round(tick / fps, 6), shot) for tick in ticks)
        elif following.time - shot.time > 1 / fps + 2 * ROUNDING:
            # Shown for longer than a step: it is analysed once, and stands for its own display time.
            yield round(shot.time, 6), shot
        else:
            yield round(ticks[0] / fps, 6), shot
