"""COCO run-length masks."""

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco

from perception.evidence import Box, Rle


def encode(mask: NDArray[np.bool_]) -> Rle:
    rle = coco.encode(np.asfortranarray(mask, dtype=np.uint8))
    return {"size": list(mask.shape), "counts": rle["counts"].decode("ascii")}


def decode(rle: Rle) -> NDArray[np.bool_]:
    return coco.decode(dict(rle)).view(bool)


def resize(rle: Rle, height: int, width: int) -> Rle:
    """The same mask over a frame of another size."""
    if rle["size"] == [height, width]:
        return rle
    # Run lengths go down the columns, so working on the transpose saves two copies.
    columns = cv2.resize(decode(rle).T.view(np.uint8) * 255, (height, width), interpolation=cv2.INTER_LINEAR)
    return encode(columns.T > 127)


def bounding_box(rle: Rle) -> Box:
    """The tightest box around a mask, as fractions of the frame; all zeros if it is empty."""
    height, width = rle["size"]
    x, y, across, down = coco.toBbox(dict(rle)).tolist()
    return x / width, y / height, (x + across) / width, (y + down) / height
