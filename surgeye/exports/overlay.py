"""Draws the evidence onto a clip's frames."""

import numpy as np
from PIL import Image as Canvas
from PIL import ImageColor, ImageDraw, ImageFont

from memory_store.store import Store
from memory_store.timeline import Timeline
from perception import masks
from perception.evidence import DETECTION, PHASE, TRIPLET, Shape
from perception.stage import Image
from surgeye.exports.lanes import colour, name
from surgeye.exports.shapes import shapes_between

_WINDOW = 30.0
_MASK_OPACITY = 80
_INK = "#0c1116"


class Overlay:
    """Takes frames in time order. A sample's layer is drawn once, however many frames it stands for."""

    def __init__(self, store: Store, timeline: Timeline) -> None:
        self._store, self._timeline = store, timeline
        self._captions = [lane for task in (PHASE, TRIPLET) for lane in timeline.lanes(task) if lane.present]
        self._shapes: list[Shape] = []
        self._loaded = -1.0
        self._drawn: object = None

    def draw(self, time: float, image: Image) -> Image:
        if time >= self._loaded:
            self._loaded = time + _WINDOW
            self._shapes = shapes_between(self._store, self._timeline, time, self._loaded)
        shapes = [shape for shape in self._shapes if shape.start <= time < shape.end]
        captions = [(lane.task, lane.label) for lane in self._captions if time in lane.present]
        frame = Canvas.fromarray(image)
        if (shapes, captions) != self._drawn:
            self._drawn, self._layer = (shapes, captions), self._render(shapes, captions, *frame.size)
        frame.paste(self._layer, mask=self._layer)
        return np.asarray(frame)

    def _render(self, shapes: list[Shape], captions: list[tuple[str, str]], width: int, height: int) -> Canvas.Image:
        layer = Canvas.new("RGBA", (width, height))
        pen, size = ImageDraw.Draw(layer), max(9, height // 32)
        font = ImageFont.load_default(size)

        def tag(x: float, y: float, text: str, shade: str) -> None:
            pen.rectangle((x, y, x + font.getlength(text) + size * 0.8, y + size * 1.5), fill=shade)
            pen.text((x + size * 0.4, y + size * 0.75), text, _INK, font, anchor="lm")

        for shape in sorted(shapes, key=lambda shape: shape.task == DETECTION):
            shade = colour(self._timeline, shape.task, shape.label)
            if shape.mask:
                region = Canvas.fromarray(masks.decode(masks.resize(shape.mask, height, width)))
                layer.paste((*ImageColor.getrgb(shade), _MASK_OPACITY), mask=region)
            if shape.task == DETECTION:
                x1, y1, x2, y2 = np.multiply(shape.box, (width, height, width, height)).tolist()
                pen.rectangle((x1, y1, x2, y2), outline=shade, width=2)
                tag(x1, y1, name(shape.label) + ("" if shape.track is None else f" #{shape.track}"), shade)
        for row, (task, label) in enumerate(captions):
            tag(size / 2, height - (row + 1) * size * 1.9, name(label), colour(self._timeline, task, label))
        return layer
