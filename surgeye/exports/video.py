"""Writes part of a recording as an MP4 that every browser plays. Of the recording, only pixels go in."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from fractions import Fraction
from typing import IO

import av
import cv2
import numpy as np

from perception.media import Recording
from perception.media.part import Shot, working_size
from perception.stage import Image

Edit = Callable[[float, Image], Image]
"""Gives the picture to show for the frame at a time."""
Shown = tuple[float, float, Image]
"""A picture, after the seconds of the video at which it appears and goes."""

_TICK = Fraction(1, 1000)
_SHORTEST = 1 / 31
"""Faster footage loses frames, down to about 30 a second."""
_KEYFRAME_SECONDS = 2
_BT709 = 1


def write_video(
    recording: Recording, file: IO[bytes], start: float, end: float, edit: Edit, made_by: str | None = None
) -> None:
    size = video_size(recording)
    with closing(pictures(recording, start, end, edit, size)) as shown:
        write_pictures(file, shown, *size, made_by)


def video_size(recording: Recording) -> tuple[int, int]:
    width, height = (max(2, side - side % 2) for side in working_size(recording.width, recording.height))
    return width, height


def pictures(
    recording: Recording, start: float, end: float, edit: Edit, size: tuple[int, int]
) -> Generator[Shown, None, None]:
    """Frames keep their own times, so the result stays in step with the evidence at any frame rate."""
    for shown, until, shot in _shown(recording, start, end):
        yield shown - start, until - start, edit(shot.time, _fitted(shot.render() if shot.render else None, *size))


def write_pictures(file: IO[bytes], shown: Iterator[Shown], width: int, height: int, made_by: str | None) -> None:
    """`made_by` becomes the file's one tag, which players show as its encoder."""
    with av.open(file, "w", "mp4", container_options={"fflags": "+bitexact"}) as output:
        if made_by:
            output.metadata["encoding_tool"] = made_by
        # B-frames would delay the first picture by two frames, which is seconds in slow footage.
        stream = output.add_stream("libx264", rate=30, options={"preset": "veryfast", "crf": "23", "bf": "0"})
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        stream.time_base = stream.codec_context.time_base = _TICK
        stream.codec_context.colorspace = stream.codec_context.color_primaries = _BT709
        stream.codec_context.color_trc = _BT709
        lengths: dict[int, int] = {}
        keyframe = -np.inf

        def encode(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = lengths.pop(packet.pts or 0)
                output.mux(packet)

        for since, until, picture in shown:
            frame = av.VideoFrame.from_ndarray(picture, "rgb24").reformat(format="yuv420p", dst_colorspace="ITU709")
            frame.pts, frame.time_base = round(since / _TICK), _TICK
            lengths[frame.pts] = max(1, round(until / _TICK) - frame.pts)
            if since - keyframe >= _KEYFRAME_SECONDS:
                frame.pict_type, keyframe = av.video.frame.PictureType.I, since
            encode(frame)
        encode(None)


def _shown(recording: Recording, start: float, end: float) -> Iterator[tuple[float, float, Shot]]:
    """Each frame to keep, with the span for which it is displayed."""
    shown, held = start, Shot(start, 0, 0, None)
    with closing(recording.shots(start)) as shots:
        for shot in shots:
            if shot.time >= end:
                break
            if shot.time <= start + _TICK:
                held = shot
            elif shot.time - shown >= _SHORTEST:
                yield shown, shot.time, held
                shown, held = shot.time, shot
    yield shown, end, held


def _fitted(image: Image | None, width: int, height: int) -> Image:
    """Damage is black. A part of another shape is stretched, as boxes and masks are fractions of the frame."""
    if image is None:
        return np.zeros((height, width, 3), np.uint8)
    return image if image.shape[:2] == (height, width) else np.asarray(cv2.resize(image, (width, height)), np.uint8)
