"""Draws the evidence onto a clip's frames."""

from typing import Literal

import numpy as np
from PIL import Image as Canvas
from PIL import ImageColor, ImageDraw, ImageFont

from memory_store.store import Store
from memory_store.timeline import Timeline
from perception import masks
from perception.evidence import DETECTION, PHASE, SEGMENTATION, TRIPLET, Shape
from perception.spans import Spans
from perception.stage import Image
from skills.phrasing import spoken
from surgeye.exports.lanes import colour, name, rivals, unsure_between
from surgeye.exports.shapes import shapes_between

_WINDOW = 30.0
_MASK_OPACITY, _LEGEND_OPACITY = 80, 200
_INK = "#0c1116"
_PAPER = "#e8edf2"
_DASH = 6

Caption = tuple[str, str, bool]
"""Its text, its colour, and whether it is unsure."""
Key = tuple[str, str, Literal["mask", "box", "unsure"]]
"""An entry of the legend: its text, its colour, and what is drawn in that colour."""


class Overlay:
    """Takes frames in time order. A sample's layer is drawn once, however many frames it stands for.

    Of what is unsure it draws the phase and the instruments' boxes, and leaves out actions, events and masks.
    """

    def __init__(self, store: Store, timeline: Timeline, window: Spans | None = None) -> None:
        """The legend names all that is drawn anywhere in `window`, so that it stands still."""
        self._store, self._timeline = store, timeline
        self._keys = _keys(store, timeline, window or Spans.of(0, timeline.duration))
        self._captions: list[tuple[Spans, Caption]] = [
            (Spans.of(start, end), (unsure_between(labels), _PAPER, True))
            for start, end, labels in rivals(timeline.lanes(PHASE))
        ]
        tasks = sorted(set(timeline.labels) - {DETECTION, SEGMENTATION}, key=lambda task: (task != PHASE, task))
        self._captions += [
            (lane.present, (_caption(task, lane.label), colour(timeline, task, lane.label), False))
            for task in tasks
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
        floor = height - _legend(layer, self._keys, size)
        for row, caption in enumerate(captions):
            tag(size / 2, floor - (row + 1) * size * 1.9, *caption)
        return layer


def _caption(task: str, label: str) -> str:
    """A phase and an action read as what they are. A bare "cutting" would not."""
    return name(label) if task in (PHASE, TRIPLET) else f"{name(task)}: {spoken(label)}"


def _keys(store: Store, timeline: Timeline, window: Spans) -> list[Key]:
    def drawn(task: str, unsure: bool = False) -> list[str]:
        lanes = (lane for lane in timeline.lanes(task) if (lane.unsure if unsure else lane.present) & window)
        return [lane.label for lane in lanes if store.shapes(lane, window, unsure=unsure)]

    masked, doubted = drawn(SEGMENTATION), drawn(DETECTION, unsure=True)
    boxed = [label for label in dict.fromkeys(drawn(DETECTION) + doubted) if label not in masked]
    keys: list[Key] = [(name(label), colour(timeline, DETECTION, label), "box") for label in boxed]
    keys += [(name(label), colour(timeline, SEGMENTATION, label), "mask") for label in masked]
    return [*keys, ("Unsure", _PAPER, "unsure")] if doubted else keys


def _legend(layer: Canvas.Image, keys: list[Key], size: int) -> float:
    """Draws a strip along the bottom, of as many rows as it needs, and gives its height."""
    if not keys:
        return 0
    pen, font = ImageDraw.Draw(layer), ImageFont.load_default(size)
    places: list[tuple[float, int]] = []
    left, rows = size / 2, 0
    for text, _, _ in keys:
        width = font.getlength(text) + size * 2.4
        if places and left + width > layer.width:
            left, rows = size / 2, rows + 1
        places.append((left, rows))
        left += width
    top = layer.height - (rows + 1.3) * size * 1.5
    pen.rectangle((0, top, *layer.size), fill=(*ImageColor.getrgb(_INK), _LEGEND_OPACITY))
    for (text, shade, kind), (left, row) in zip(keys, places, strict=True):
        x, y = round(left), round(top + (row + 0.3) * size * 1.5)
        if kind == "unsure":
            _dashed_box(pen, x, y, x + size, y + size, shade, max(2, size // 5))
        else:
            pen.rectangle((x, y, x + size, y + size), shade if kind == "mask" else None, shade, 2)
        pen.text((x + size * 1.4, y + size / 2), text, _PAPER, font, anchor="lm")
    return layer.height - top


def _dashed_box(pen: ImageDraw.ImageDraw, x1: int, y1: int, x2: int, y2: int, shade: str, step: int = _DASH) -> None:
    across = ((x, y, min(x + step, x2), y) for x in range(x1, x2, 2 * step) for y in (y1, y2))
    down = ((x, y, x, min(y + step, y2)) for y in range(y1, y2, 2 * step) for x in (x1, x2))
    for dash in (*across, *down):
        pen.line(dash, shade, width=2)
