"""The segmentation decoder."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from segmentation_models_pytorch.decoders.segformer.decoder import SegformerDecoder
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation

from perception import masks
from perception.manifest import Pathway
from perception.network.backbone import Features, Geometry, normalise
from perception.network.decoder import Decoder, Map, Placement, Raw
from perception.stage import Region, TaskOutput

_MASK_SIDE = 480
_DETAIL = 32
_INSIDE = 0.4
"""Masks are independent, so in an unseen operation a pixel often falls short of a half for all of them."""


class MaskDecoder(Decoder):
    """One independent mask per label, so that datasets which outline different things can train it together.

    Patches are too coarse for a thin instrument, so two small convolutions add the edges from the pixels.
    """

    needs_pixels = True

    def __init__(self, pathway: Pathway, geometry: Geometry) -> None:
        super().__init__(pathway, geometry)
        width = pathway.width
        self.edges = nn.Sequential(Conv2dNormActivation(3, 16, stride=2), Conv2dNormActivation(16, _DETAIL, stride=2))
        self.quarters = nn.Sequential(nn.Conv2d(2 * geometry.channels, 4 * width, 1), nn.GELU(), nn.PixelShuffle(2))
        self.fuse = SegformerDecoder([3, 0, _DETAIL, width], 3, width)
        self.refine = nn.Sequential(Conv2dNormActivation(width, _DETAIL), nn.Conv2d(_DETAIL, len(pathway.labels), 1))
        self.coarse = nn.Conv2d(width, len(pathway.labels), 1)
        nn.init.constant_(self.coarse.get_parameter("bias"), -2.5)

    def forward(self, features: Features, pixels: Tensor | None) -> Raw:
        assert pixels is not None
        image = normalise(pixels)
        quarters = self.quarters(self.as_map(torch.cat([features.early, features.late], dim=2)))
        fine = self.refine(self.fuse([image, image[:, :0], self.edges(image), quarters])).float()
        coarse = nn.functional.interpolate(self.coarse(quarters).float(), fine.shape[2:], mode="bilinear")
        return {"masks": coarse + fine}

    def beliefs(self, raw: Raw) -> Tensor:
        cells = raw["masks"].flatten(2)
        return cells.topk(1 + cells.shape[2] // 100).values.mean(dim=2)

    def read(self, raw: Raw, placements: Sequence[Placement], each: Map = map) -> list[TaskOutput]:
        chances = raw["masks"].sigmoid().cpu().contiguous().numpy()
        return list(each(self._output, chances, placements))

    def _output(self, chances: NDArray[np.float32], placement: Placement) -> TaskOutput:
        """The scores are the labels' areas. A mask below its label's threshold is a speck, and is left out."""
        scale = min(1.0, _MASK_SIDE / max(placement.height, placement.width))
        shape = max(1, round(placement.height * scale)), max(1, round(placement.width * scale))
        left, top, right, bottom = placement.content.pixels(*shape)
        view = placement.content.view(bottom - top, right - left)
        output = TaskOutput()
        for label, chance in zip(self.pathway.labels, chances, strict=True):
            area = 0.0
            if chance.max() > _INSIDE:
                inside = (cv2.resize(chance, view.shape[::-1]) > _INSIDE) & view
                area = round(np.count_nonzero(inside) / np.count_nonzero(view), 4)
            output.scores.append(float(area))
            if area > 0 and area >= label.threshold:
                mask = np.zeros(shape, bool)
                mask[top:bottom, left:right] = inside
                rle, score = masks.encode(mask), round(float(chance[chance > _INSIDE].mean()), 4)
                output.masks.append(Region(label.name, score, masks.bounding_box(rle), float(area), rle))
        return output
