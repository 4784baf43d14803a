"""Labels drawn over their pictures, to be checked by eye."""

import colorsys
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import TypeVar

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
import PIL.ImageOps

from perception.datasets.dataset import Dataset
from perception.datasets.sample import IGNORE, Sample
from perception.spans import clock

T = TypeVar("T")
Colour = tuple[int, int, int]

_COLUMNS, _WIDTH, _HEIGHT, _CAPTION, _MARGIN, _LINE = 4, 384, 240, 44, 8, 15
_PAPER, _INK = (24, 24, 28), (235, 235, 235)


def choose_samples(datasets: Sequence[Dataset], count: int) -> list[Sample]:
    """Pictures spread over the datasets, their operations and the time, with those that have shapes first."""
    chosen = []
    for dataset in datasets:
        videos = _spread([video for video in dataset.videos() if dataset.may_have_pixels(video)], count)
        share = -(-count // max(len(videos) * len(datasets), 1))
        groups = []
        for video in videos:
            shown = [sample for sample in dataset.samples(video) if sample.has_pixels]
            groups.append(_spread([sample for sample in shown if sample.boxes or sample.mask] or shown, share))
        chosen.append(_in_turn(groups, count))
    return sorted(_in_turn(chosen, count), key=lambda sample: (sample.dataset, sample.video, sample.time or 0))


def draw_sheet(samples: Sequence[Sample]) -> PIL.Image.Image:
    across, down = _WIDTH + _MARGIN, _HEIGHT + _CAPTION + _MARGIN
    size = min(len(samples), _COLUMNS) * across + _MARGIN, -(-len(samples) // _COLUMNS) * down + _MARGIN
    sheet, colours = PIL.Image.new("RGB", size, _PAPER), dict[str, Colour]()
    for index, sample in enumerate(samples):
        row, column = divmod(index, _COLUMNS)
        sheet.paste(_tile(sample, colours), (_MARGIN + column * across, _MARGIN + row * down))
    return sheet


def _tile(sample: Sample, colours: dict[str, Colour]) -> PIL.Image.Image:
    def colour(label: str) -> Colour:
        red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(0.33 + 0.382 * len(colours), 0.65, 1))
        return colours.setdefault(label, (red, green, blue))

    picture = PIL.ImageOps.contain(PIL.Image.fromarray(sample.load_image()), (_WIDTH, _HEIGHT))
    tags: list[tuple[str, float, float]] = []
    if sample.mask:
        indices = np.array(PIL.Image.fromarray(sample.mask.load()).resize(picture.size, PIL.Image.Resampling.NEAREST))
        for index in set(np.unique(indices).tolist()) - {0, IGNORE}:
            label, inside = sample.mask.classes[index], indices == index
            picture.paste(colour(label), mask=PIL.Image.fromarray(inside.astype(np.uint8) * 110))
            pixels = np.argwhere(inside)
            y, x = pixels[np.abs(pixels - pixels.mean(axis=0)).sum(axis=1).argmin()].tolist()
            tags.append((label, x - 20, y - 8))
    tile = PIL.Image.new("RGB", (_WIDTH, _HEIGHT + _CAPTION), _PAPER)
    tile.paste(picture)
    pen, font = PIL.ImageDraw.Draw(tile), PIL.ImageFont.load_default(13)
    for box in sample.boxes or ():
        x1, y1, x2, y2 = (value * (side - 1) for value, side in zip(box.box, picture.size * 2, strict=True))
        pen.rectangle((x1, y1, x2, y2), outline=colour(box.label), width=2)
        tags.append((box.label, x1 + 3, y1 - 17))
    taken: list[tuple[float, float, float]] = []
    for label, x, y in sorted(tags, key=lambda tag: tag[2]):
        length = font.getlength(label)
        x, y = max(2, min(x, _WIDTH - length - 2)), max(1, y)
        while any(x < right and left < x + length and abs(y - top) < _LINE for left, right, top in taken):
            y += 2
        taken.append((x, x + length, y))
        pen.text((x, y), label, colour(label), font, stroke_width=2, stroke_fill=_PAPER)
    moment = "" if sample.time is None else f" at {clock(sample.time)}"
    flagged = [label for task in sample.labels for label in sample.present(task)]
    lines = f"{sample.dataset}/{sample.video}{moment}", ", ".join(dict.fromkeys(flagged))
    pen.multiline_text((0, picture.height + 4), "\n".join(lines), _INK, font)
    return tile


def _spread(items: Sequence[T], count: int) -> list[T]:
    count = min(count, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def _in_turn(groups: Sequence[Sequence[Sample]], count: int) -> list[Sample]:
    return list(islice(filter(None, chain.from_iterable(zip_longest(*groups))), count))
