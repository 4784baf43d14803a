"""Shapes that an annotation tool carries through a video, from one keyframe to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.readers.drawings import Canvas, Drawing

MAX_FRAMES = 3_000_000
"""In one video: more than a day at 30 frames a second."""


@dataclass(frozen=True, slots=True)
class Keyframe:
    frame: int
    drawing: Drawing | None
    shown: bool = True
    """False where the thing has left, although the shape before it still moves towards this one."""
    carried: bool = True
    """Whether it stays until the next keyframe."""


def checked_frames(first: int, last: int, step: int = 1) -> range:
    if not 0 <= first <= last <= MAX_FRAMES or step < 1:
        raise ValueError(f"frames {first} to {last} are not between 0 and the limit of {MAX_FRAMES}")
    return range(first, last + 1, step)


def follow(keyframes: Sequence[Keyframe], frames: range) -> Iterator[tuple[int, Drawing]]:
    """The shape on each frame that has it. A box moves in a straight line, and an outline stays as it is."""
    ordered = sorted(keyframes, key=lambda key: key.frame)
    for key, following in zip(ordered, [*ordered[1:], None], strict=False):
        if not (key.shown and key.drawing):
            continue
        yield key.frame, key.drawing
        end = min(following.frame if following else frames.stop, frames.stop) if key.carried else key.frame
        start, goal = key.drawing.box, following.drawing.box if following and following.drawing else None
        for frame in range(key.frame + frames.step, end, frames.step):
            if following and start and goal and not key.drawing.outline:
                share = (frame - key.frame) / (following.frame - key.frame)
                x1, y1, x2, y2 = (a + share * (b - a) for a, b in zip(start, goal, strict=True))
                yield frame, Drawing(key.drawing.label, (x1, y1, x2, y2))
            else:
                yield frame, key.drawing


def looked_at(folder: LabelFolder, video: str, canvases: Sequence[Canvas]) -> list[Canvas]:
    """Of all a video's frames, in order, those that were labelled. Tools do not record which ones nobody opened."""
    used = [bool(canvas.drawings or canvas.tags or canvas.unknown) for canvas in canvases]
    if all(used):
        return list(canvases)
    if any(first and second for first, second in pairwise(used)):
        folder.notes.add("Shapes are followed through {}, so frames without one are taken to show none.", video)
        return list(canvases)
    folder.notes.add("Only single frames of {} are labelled, so the frames between them stay unknown.", video)
    return [canvas for canvas, is_used in zip(canvases, used, strict=True) if is_used]
