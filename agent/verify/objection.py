"""Why an attempt is rejected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agent.engines.base import Call
from skills.lexicon import Lexicon
from skills.observation import Observation
from skills.phrasing import listed


@dataclass(frozen=True)
class Objection:
    reason: str
    instead: Observation | None = None
    """Set where trying again cannot help, because the evidence lacks what was asked about."""


def arguments_of(calls: Sequence[Call]) -> Iterator[str]:
    for call in calls:
        for name, value in call.arguments.items():
            if name != "what":
                yield from (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))


def lacks(lexicon: Lexicon, phrases: Sequence[str]) -> Objection:
    instead = Observation(lexicon.lacking(phrases[:4]), status="unavailable")
    return Objection(f"The question is about {quoted(phrases)}, which the evidence lacks.", instead)


def quoted(phrases: Sequence[str]) -> str:
    return listed([f"\u201c{phrase}\u201d" for phrase in phrases], limit=4)
