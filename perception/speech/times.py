"""Spoken times. Whisper writes "twelve thirty" as 1230 or 12.30, and hardly ever with a colon."""

import re

EXAMPLE = "Seen at 4.15, at 21.50 and from 37.05 to 52.20."
"""At the end of a prompt, this sways Whisper to the spelling that can be told from a count."""

_BEFORE = "at|by|from|to|until|till|before|after|around|since|between|and"
_UNITS = "(?:sec|min|hour|per|milli|centi|micro|gram|lit(?:re|er)|watt|times)[a-z]*|[mc]?[gml]"
_DOTTED = re.compile(rf"\b((?:{_BEFORE}) \d{{1,3}})\.([0-5]\d)\b(?!\.\d| ?%| (?:{_UNITS})\b)", re.IGNORECASE)


def with_colons(text: str) -> str:
    """A time such as "at 12.30" gets its colon. An amount such as "at 0.25 mg" stays as it is."""
    return _DOTTED.sub(r"\1:\2", text)
