"""What a reel says: its opening, the caption under each part, and the cases that it leaves out."""

from bisect import bisect_right
from collections.abc import Iterator

import cv2
import numpy as np

from perception.spans import clock
from perception.stage import Image
from skills.phrasing import counted
from surgeye.exports.reel.plan import LeftOut, Part, Reel

WIDTH, HEIGHT, BAND = 960, 540, 64
"""The caption has a band of its own, so that it hides nothing of the field."""

_FONT = "sans"
"""OpenCV's own, since Pillow's has no accents."""
_MARGIN = 24
_CARD_MARGIN = 72
_ROWS = 7
_GROUND, _TEXT, _MUTED, _ACCENT, _AMBER = (
    (12, 17, 22),
    (232, 237, 242),
    (160, 172, 185),
    (111, 211, 199),
    (238, 196, 119),
)


def opening(reel: Reel, made_by: str) -> Image:
    card, chosen = _ground(HEIGHT), len(reel.parts) + len(reel.left_out)
    _write(card, "Teaching reel", _CARD_MARGIN, 130, 18, _ACCENT, weight=600)
    y = _write(card, reel.title, _CARD_MARGIN, 184, 38, _TEXT, weight=600, lines=3)
    extent = f"{len(reel.parts)} of {chosen} cases. The rest are listed at the end."
    _write(card, extent if reel.left_out else counted(chosen, "case"), _CARD_MARGIN, y - 4, 20, _MUTED)
    y = _write(card, f"Query: {reel.query}", _CARD_MARGIN, 410, 13, _MUTED)
    y = _write(card, made_by, _CARD_MARGIN, y, 13, _MUTED, lines=3)
    _write(card, "For research and review. SurgEye is not a medical device.", _CARD_MARGIN, y, 13, _MUTED)
    return card


def caption(reel: Reel, part: Part, time: float, *, is_blanked: bool) -> Image:
    """With the recording's clock, and a bar that shows how far the part has come and where its moment lies."""
    band, right = _ground(BAND), WIDTH - _MARGIN
    low, high = map(clock, part.bounds)
    at = f"The moment: {clock(part.moment)}" + f" (between {low} and {high})" * (low != high)
    status = "Blanked: not known to be inside the body" if is_blanked else at
    for y, size, weight, (left, colour), (aside, shade) in (
        (29, 19, 600, (part.caption, _TEXT), (clock(time), _TEXT)),
        (52, 15, 400, (reel.title, _MUTED), (status, _AMBER if is_blanked else _MUTED)),
    ):
        x = right - _width(aside, size, weight)
        _write(band, aside, x, y, size, shade, weight=weight, room=WIDTH)
        _write(band, left, _MARGIN, y, size, colour, weight=weight, room=x - 2 * _MARGIN)
    now, moment = (round((WIDTH - 3) * (each - part.start) / (part.end - part.start)) for each in (time, part.moment))
    band[:3, : max(0, now)], band[:8, moment : moment + 3] = _ACCENT, _TEXT
    return band


def closing(left_out: list[LeftOut]) -> Iterator[Image]:
    for first in range(0, len(left_out), _ROWS):
        card = _ground(HEIGHT)
        _write(card, "Not in this reel", _CARD_MARGIN, 84, 28, _TEXT, weight=600)
        for row, entry in enumerate(left_out[first : first + _ROWS]):
            y = _write(card, entry.caption, _CARD_MARGIN, 134 + 54 * row, 17, _TEXT, weight=600)
            _write(card, f"{entry.reason} Its id is {entry.case_id}.", _CARD_MARGIN, y - 2, 15, _MUTED)
        yield card


def _ground(height: int) -> Image:
    return np.full((height, WIDTH, 3), _GROUND, np.uint8)


def _write(
    image: Image,
    text: str,
    x: int,
    y: int,
    size: int,
    colour: tuple[int, int, int],
    *,
    weight: int = 400,
    room: int = WIDTH - 2 * _CARD_MARGIN,
    lines: int = 1,
) -> int:
    """Wraps the text, and cuts short what does not fit. Gives the next line's baseline."""
    rest = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    for remaining in range(lines, 0, -1):
        fits = _fitting(rest, size, weight, room)
        if fits < len(rest) and remaining > 1:
            fits = rest.rfind(" ", 0, fits + 1) + 1 or fits
        line, rest = rest[:fits], rest[fits:]
        cv2.putText(
            image, line + "..." * bool(rest and remaining == 1), (x, y), colour, cv2.FontFace(_FONT), size, weight
        )
        y += round(1.35 * size)
        if not rest:
            break
    return y


def _fitting(text: str, size: int, weight: int, room: int) -> int:
    """How many characters fit. If that is not all of them, there is room for an ellipsis too."""
    if _width(text, size, weight) <= room:
        return len(text)
    return bisect_right(range(1, len(text)), room - size, key=lambda count: _width(text[:count], size, weight))


def _width(text: str, size: int, weight: int) -> int:
    return int(cv2.getTextSize((0, 0), text, (0, size), cv2.FontFace(_FONT), size, weight)[2])
