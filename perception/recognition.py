"""Recognises a recording's procedure from a few frames that are spread over the whole of it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import count, islice
from statistics import fmean, stdev
from typing import TYPE_CHECKING

from perception.manifest import RECOGNISER, RecogniserSpec
from perception.procedure import Recognition, Verdict
from perception.stage import FrameOutput, Perceiver

if TYPE_CHECKING:
    from perception.media import Recording

_AT_ONCE = 8
_LEAST, _ENOUGH = 6, 32
"""Usable frames: the least that settle a plain case, and as many as are worth looking at in a doubtful one."""
_MOST_TRIED = 96

Look = Callable[[Sequence[int]], Sequence[FrameOutput]]
"""The recogniser's outputs for some of the moments of a recording, given their numbers."""


def recognise(spec: RecogniserSpec, moments: int, look: Look) -> Recognition:
    """Looks at more and more of the `moments` until the verdict is plain, however long the recording is."""
    scores: list[float] = []
    order = islice(_spread(moments), min(moments, _MOST_TRIED))
    while not _is_settled(spec, scores) and (numbers := list(islice(order, _AT_ONCE))):
        scores += [output.tasks[RECOGNISER].scores[0] for output in look(numbers) if not output.unusable]
    return Recognition(spec.procedure, _verdict(spec, scores), len(scores), spec.identity)


def recognise_outputs(spec: RecogniserSpec, outputs: Sequence[FrameOutput]) -> Recognition:
    """For frames that have all been through the recogniser already."""
    return recognise(spec, len(outputs), lambda numbers: [outputs[number] for number in numbers])


def recognise_recording(spec: RecogniserSpec, recording: "Recording", perceiver: Perceiver) -> Recognition:
    """Seeks to each second that it looks at, and decodes nothing else."""
    seen: set[float] = set()

    def look(seconds: Sequence[int]) -> Sequence[FrameOutput]:
        images = []
        for second in seconds:
            with closing(recording.pictures(start=second, end=second + 1)) as pictures:
                picture = next(pictures, None)
            if picture and picture.image is not None and picture.start not in seen:
                seen.add(picture.start)  # A sparse recording shows one frame for several seconds.
                images.append(picture.image)
        return perceiver.perceive(images, [RECOGNISER]) if images else []

    return recognise(spec, math.ceil(recording.duration), look)


def _verdict(spec: RecogniserSpec, scores: Sequence[float]) -> Verdict:
    if not scores:
        return "unsure"
    mean = fmean(scores)
    return "recognised" if mean >= _bar(spec, len(scores)) else "other" if mean < spec.reject else "unsure"


def _bar(spec: RecogniserSpec, frames: int) -> float:
    return spec.accept + (spec.accept_alone - spec.accept) / frames


def _is_settled(spec: RecogniserSpec, scores: Sequence[float]) -> bool:
    """Whether further frames are unlikely to bring the mean across the bar."""
    if not _LEAST <= len(scores) < _ENOUGH:
        return len(scores) >= _ENOUGH
    mean = fmean(scores)
    error = stdev(scores) / math.sqrt(len(scores))
    return abs(mean - _bar(spec, len(scores))) > 3 * error


def _spread(moments: int) -> Iterator[int]:
    """Each number below `moments`, in an order whose every beginning covers the range evenly."""
    given: set[int] = set()
    for step in count():
        if len(given) == moments:
            return
        number = int((0.5 + step * (math.sqrt(5) - 1) / 2) % 1 * moments)
        if number not in given:
            given.add(number)
            yield number
