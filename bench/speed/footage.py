"""Made-up footage that costs a decoder about what an endoscope's does: moving texture, grain and black margins."""

from pathlib import Path

import av
import cv2
import numpy as np

from perception.media import Recording

_RATE, _PART_SECONDS = 25, 2
_BITS_PER_PIXEL = 0.2


def made_up_recording(folder: Path, width: int, height: int, seconds: int) -> Recording:
    """H.264 at 25 fps. Encoding is slow, so one short part is repeated."""
    path, random = folder / f"{height}p.mp4", np.random.default_rng(0)
    blotches = random.normal((150, 80, 70), 35, (height // 24, width // 24, 3)).clip(0, 255).astype(np.uint8)
    tissue = cv2.resize(blotches, (width, height), interpolation=cv2.INTER_CUBIC)
    grain = random.integers(0, 12, tissue.shape, np.uint8)
    view = cv2.circle(np.zeros((height, width), np.uint8), (width // 2, height // 2), height * 2 // 3, 1, -1)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate=_RATE, width=width, height=height, options={"preset": "veryfast"})
        stream.bit_rate = round(_BITS_PER_PIXEL * width * height * _RATE)
        for index in range(_RATE * _PART_SECONDS):
            image = cv2.add(np.roll(tissue, 3 * index, axis=1), np.roll(grain, 37 * index, axis=0), mask=view)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        file.mux(stream.encode(None))
    return Recording.open([path] * max(1, seconds // _PART_SECONDS))
