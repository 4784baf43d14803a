"""Draws the evidence onto a clip's frames."""

import numpy as np
from PIL import Image as Canvas
from PIL import ImageColor, ImageDraw, ImageFont

from memory_store.store import Store
from memory_store.timeline import Timeline
from perception import masks
from perception.evidence import DETECTION, PHASE, TRIPLET, Shape
from perception.spans import Spans
from perception.stage import Image
from surgeye.exports.lanes import colour, name, rivals, unsure_between
from surgeye.exports.shapes import shapes_between

_WINDOW = 30.0
_MASK_OPACITY = 80
_INK = "#0c1116"
_PAPER = "#e8edf2"
_DASH = 6

Caption = tuple[str, str, bool]
"""Its text, its colour, and whether it is unsure."""


class Overlay:
    """Takes frames in time order. A sample's layer is drawn once, however many frames it stands for.

    Of what is unsure it draws the phase and the instruments' boxes, and leaves out the many actions and masks.
    """

    def __init__(self, store: Store, timeline: Timeline) -> None:
        self._store, self._timeline = store, timeline
        self._captions: list[tuple[Spans, Caption]] = [
            (Spans.of(start, end), (unsure_between(labels), _PAPER, True))
            for start, end, labels in rivals(timeline.lanes(PHASE))
        ]
        self._captions += [
            (lane.present, (name(lane.label), colour(timeline, task, lane.label), False))
            for task in (PHASE, TRIPLET)
            for lane in timeline.lanes(task)
            if lane.present
        ]
        self._shapes: list[tuple[Shape, bool]] = []
        self._loaded = -1.0
        self._drawn: object = None

    def draw(self, time: float, image: Image) -> Image:
        if time >= self._loaded:
            self._loaded = time + _WINDOW
            self._shapes = [
                (shape, unsure)
                for unsure in (True, False)
                for shape in shapes_between(self._store, self._timeline, time, self._loaded, unsure=unsure)
                if shape.task == DETECTION or not unsure
            ]
        shapes = [(shape, unsure) for shape, unsure in self._shapes if shape.start <= time < shape.end]
        captions = [caption for spans, caption in self._captions if time in spans]
        frame = Canvas.fromarray(image)
        if (shapes, captions) != self._drawn:
            self._drawn, self._layer = (shapes, captions), self._render(shapes, captions, *frame.size)
        frame.paste(self._layer, mask=self._layer)
        return np.asarray(frame)

    def _render(
        self, shapes: list[tuple[Shape, bool]], captions: list[Caption], width: int, height: int
    ) -> Canvas.Image:
        layer = Canvas.new("RGBA", (width, height))
        pen, size = ImageDraw.Draw(layer), max(9, height // 32)
        font = ImageFont.load_default(size)

        def tag(x: float, y: float, text: str, shade: str, unsure: bool) -> None:
            ground, ink = (_INK, shade) if unsure else (shade, _INK)
            pen.rectangle((x, y, x + font.getlength(text) + size * 0.8, y + size * 1.5), fill=ground)
            pen.text((x + size * 0.4, y + size * 0.75), text, ink, font, anchor="lm")

        for shape, unsure in sorted(shapes, key=lambda each: each[0].task == DETECTION):
            shade = colour(self._timeline, shape.task, shape.label)
            if shape.mask and not unsure:
                region = Canvas.fromarray(masks.decode(masks.resize(shape.mask, height, width)))
                layer.paste((*ImageColor.getrgb(shade), _MASK_OPACITY), mask=region)
            if shape.task == DETECTION:
                x1, y1, x2, y2 = np.multiply(shape.box, (width, height, width, height)).tolist()
                if unsure:
                    _dashed_box(pen, round(x1), round(y1), round(x2), round(y2), shade)
                else:
                    pen.rectangle((x1, y1, x2, y2), outline=shade, width=2)
                mark = " (unsure)" if unsure else "" if shape.track is None else f" #{shape.track}"
                tag(x1, y1, name(shape.label) + mark, shade, unsure)
        for row, caption in enumerate(captions):
            tag(size / 2, height - (row + 1) * size * 1.9, *caption)
        return layer


def _dashed_box(pen: ImageDraw.ImageDraw, x1: int, y1: int, x2: int, y2: int, shade: str) -> None:
    across = ((x, y, min(x + _DASH, x2), y) for x in range(x1, x2, 2 * _DASH) for y in (y1, y2))
    down = ((x, y, x, min(y + _DASH, y2)) for y in range(y1, y2, 2 * _DASH) for x in (x1, x2))
    for dash in (*across, *down):
        pen.line(dash, shade, width=2)
