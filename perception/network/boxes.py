"""The detection decoder: boxes from ultralytics' Detect head, and which instruments are present at all."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.ops import batched_nms

from perception.manifest import Pathway
from perception.network.backbone import Features, Geometry
from perception.network.decoder import Decoder, Map, Placement, Raw, Spotter, patch_layer, rounded
from perception.stage import Candidate, TaskOutput
from perception.yolo import Conv, Detect

_MIN_SCORE = 0.01
_MAX_BOXES = 20
_MAX_OVERLAP = 0.5


class BoxDecoder(Decoder):
    """Presence has two opinions, a spotter's and the best box's, and both learn from frames that have no boxes."""

    def __init__(self, pathway: Pathway, geometry: Geometry) -> None:
        super().__init__(pathway, geometry)
        labels, width = len(pathway.labels), pathway.width // 2
        self.patches = patch_layer(geometry.channels, pathway.width)
        self.presence = Spotter(pathway.width, labels)
        self.neck = nn.Sequential(Conv(2 * geometry.channels, width, 1), Conv(width, width, 3))
        self.detect = Detect(nc=labels, ch=(width,))
        self.detect.stride = torch.tensor([geometry.size[0] / geometry.grid[0]])
        self.detect.bias_init()
        self.best_box_bias = nn.Parameter(torch.full((labels,), 2.0))

    def forward(self, features: Features, pixels: Tensor | None) -> Raw:
        feature_map = self.neck(self.as_map(torch.cat([features.early, features.late], dim=2)))
        head = self.detect.forward_head([feature_map], **self.detect.one2many)
        scores = head["scores"].float()
        return {
            "boxes": head["boxes"].float(),
            "scores": scores,
            "presence": self.presence(self.patches(features.late)),
            "best_box": 1.5 * scores.amax(dim=2) + self.best_box_bias,
        }

    def predictions(self, raw: Raw) -> dict:
        """`raw` as ultralytics has it, which reads only the shape of `feats`."""
        grid = raw["scores"].unflatten(2, self.geometry.grid)
        return {"boxes": raw["boxes"], "scores": raw["scores"], "feats": [grid]}

    def beliefs(self, raw: Raw) -> Tensor:
        return (raw["presence"] + raw["best_box"]) / 2

    def read(self, raw: Raw, placements: Sequence[Placement], each: Map = map) -> list[TaskOutput]:
        presence = self.beliefs(raw).sigmoid()
        scores = (raw["scores"].sigmoid() * presence[..., None]).sqrt().cpu()
        boxes = self._corners(raw["boxes"]).cpu()
        return list(each(self._output, rounded(presence), boxes, scores, placements))

    def _corners(self, distances: Tensor) -> Tensor:
        """Each patch's box, in fractions of the input. Detect's own decoding keeps state, which threads would share."""
        rows, columns = self.geometry.grid
        cells = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1).to(distances) + 0.5
        sides = self.detect.dfl(distances).mT
        corners = torch.cat([cells - sides[..., :2], cells + sides[..., 2:]], dim=2)
        return corners / corners.new_tensor([columns, rows, columns, rows])

    def _output(self, presence: list[float], boxes: Tensor, scores: Tensor, placement: Placement) -> TaskOutput:
        labels, cells = (scores > _MIN_SCORE).nonzero(as_tuple=True)
        boxes, scores = boxes[cells].clamp(0, 1), scores[labels, cells]
        kept = batched_nms(boxes, scores, labels, _MAX_OVERLAP)[:_MAX_BOXES]
        names, candidates = self.pathway.names, []
        for label, score, box in zip(labels[kept].tolist(), rounded(scores[kept]), boxes[kept].tolist(), strict=True):
            x1, y1, x2, y2 = (round(value, 4) for value in placement.content.to_frame(box))
            candidates.append(Candidate(names[label], score, (x1, y1, x2, y2)))
        return TaskOutput(presence, candidates)
