"""Joins a reel's cards and parts into one video."""

import math
import threading
from collections.abc import Generator, Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import IO

import numpy as np

from perception.errors import InputError
from perception.spans import Spans
from perception.stage import Image
from surgeye.exports.footage import Footage
from surgeye.exports.overlay import Overlay
from surgeye.exports.provenance import provenance
from surgeye.exports.reel import cards
from surgeye.exports.reel.cards import BAND, HEIGHT, WIDTH
from surgeye.exports.reel.plan import Part, Reel
from surgeye.exports.video import Shown, write_pictures
from surgeye.exports.watch import Watch
from surgeye.service import Service

OPENING_SECONDS, CLOSING_SECONDS = 3, 5
_NAMED = 10


def reel_name() -> str:
    return f"surgeye-reel-{datetime.now(UTC):%Y%m%d-%H%M%S}.mp4"


def write_reel(service: Service, reel: Reel, file: IO[bytes], abandoned: threading.Event | None = None) -> None:
    if not reel.parts:
        reasons = " ".join(f"{entry.name}: {entry.reason}" for entry in reel.left_out[:_NAMED])
        more = f" The other {len(reel.left_out) - _NAMED} are left out too." * (len(reel.left_out) > _NAMED)
        raise InputError(f"None of these cases can show that moment. {reasons}{more}")
    watches = [Watch(service, part.case_id, abandoned) for part in reel.parts]
    made_by = str(provenance(service.store, *(part.case_id for part in reel.parts)))

    def scenes() -> Iterator[Generator[Shown, None, None]]:
        yield _held(cards.opening(reel, made_by), OPENING_SECONDS)
        for part, watch in zip(reel.parts, watches, strict=True):
            yield _captioned(service, reel, part, watch)
        for card in cards.closing(reel.left_out):
            yield _held(card, CLOSING_SECONDS)

    with closing(_joined(scenes())) as shown:
        write_pictures(file, shown, WIDTH, HEIGHT, made_by)
    for watch in watches:
        watch.confirm()


def _joined(scenes: Iterator[Generator[Shown, None, None]]) -> Generator[Shown, None, None]:
    offset = 0.0
    for scene in scenes:
        since = until = 0.0
        with closing(scene):
            for since, until, picture in scene:
                yield offset + since, offset + until, picture
        offset += max(until, since + 0.002)  # No two frames can share a millisecond.


def _held(card: Image, seconds: int) -> Generator[Shown, None, None]:
    yield from ((second, second + 1, card) for second in range(seconds))


def _captioned(service: Service, reel: Reel, part: Part, watch: Watch) -> Generator[Shown, None, None]:
    footage = Footage(service, part.case_id, part.start, part.end, watch)
    window = Spans.of(part.start, part.end)
    draw = Overlay(service.store, service.timeline(part.case_id), window).draw if reel.overlays else None
    scale = min(WIDTH / footage.size[0], (HEIGHT - BAND) / footage.size[1])
    width, height = (max(1, round(side * scale)) for side in footage.size)
    left, top = (WIDTH - width) // 2, (HEIGHT - BAND - height) // 2
    caption = lru_cache(1)(partial(cards.caption, reel, part))
    with closing(footage.pictures((width, height), draw)) as shown:
        for since, until, picture in shown:
            frame = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
            frame[top : top + height, left : left + width] = picture
            frame[-BAND:] = caption(math.floor(4 * (part.start + since)) / 4, is_blanked=not picture.any())
            yield since, until, frame
