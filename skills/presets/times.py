"""The times that presets take, as parts of a query: 12:30, 4m30s, "the last two minutes"."""

import re
from collections.abc import Callable
from dataclasses import dataclass

ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen".split()
ONES += "sixteen seventeen eighteen nineteen".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_NUMBER_WORDS = {word: n for n, word in enumerate(ONES)} | {word: 20 + 10 * n for n, word in enumerate(_TENS)}
_ORDINALS = {word: n for n, word in enumerate("first second third fourth fifth sixth seventh eighth".split(), 1)}
_PARTS = {"half": 2, "third": 3, "quarter": 4}

NOW = r"(?:right )?now|currently|at (?:the|this) moment|at present|at this point|this (?:frame|image|picture|photo)"
EDGE = r"the (?:very )?(?:start|beginning|outset|end)"

_ONE = "|".join(reversed(ONES))
_NUMBER = rf"(?:\d{{1,6}}(?:\.\d{{1,6}})?|(?:{'|'.join(_TENS)})(?:[ -](?:{_ONE}))?|{_ONE})"
_UNIT = r"(?:hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)(?![a-z])"
_HALF = r"(?: and a half)?"
_PIECE = rf"(?:(?:{_NUMBER}{_HALF}[ -]?|(?:half |a quarter of )?an? (?=hour|minute)|half[ -](?=hour)){_UNIT}{_HALF})"
_CLOCK = r"\d{1,4}(?::[0-5]\d){1,2}(?:\.\d{1,6})?(?!\d)"
_AND_SMALLER = rf"(?:,? and {_NUMBER} ?(?:seconds?|secs?|s)|(?:(?<=hour)|(?<=hours)),? and {_NUMBER} ?min(?:ute)?s?)\b"
_AMOUNT = rf"(?:{_CLOCK}|{_PIECE}(?: ?{_PIECE}|{_AND_SMALLER})*|(?:minute|second) {_NUMBER})"
_MIDDLE = r"middle of (?:the |this )?(?:operation|case|video|recording|procedure|surgery)"
_POINT = rf"(?:the )?(?:{_AMOUNT}|half-?way|mid-?point|{_MIDDLE})(?: mark| point)?"
_LEAD = r"(?:first|opening|initial)"
_START = r"the (?:very )?(?:start|beginning|outset)"


@dataclass(frozen=True)
class When:
    """A time as parts of a query. It is a window if it has one, and otherwise a moment or an episode."""

    window: str | None = None
    moment: str | None = None
    """Beside a window, the moment to use where only one makes sense: "which phase after 20 minutes?"."""
    episode: int | None = None
    """Which appearance, from 1: "the second time"."""


def amount(text: str) -> float:
    """Seconds in "12:30", "4m30s", "half an hour" or "minute 12"."""
    text = text.lower()
    if found := re.search(_CLOCK, text):
        return sum(float(part) * 60**place for place, part in enumerate(reversed(found[0].split(":"))))
    if found := re.search(rf"^(?:the )?(minute|second)s? ({_NUMBER})$", text.removesuffix(" mark")):
        return _number(found[2]) * _unit(found[1])
    total = 0.0
    for piece in re.findall(_PIECE, text):
        plain = piece.replace(" and a half", "")
        count = re.match(_NUMBER, plain)
        size = _number(count[0]) if count else 0.5 if "half" in plain else 0.25 if "quarter" in plain else 1
        total += (size + 0.5 * (plain != piece)) * _unit(re.findall(rf"(?<![a-z]){_UNIT}$", plain)[-1])
    return total


def _number(text: str) -> float:
    return float(text) if text[0].isdigit() else sum(_NUMBER_WORDS[word] for word in re.split("[ -]", text))


def _unit(text: str) -> int:
    return {"h": 3600, "m": 60, "s": 1}[text[0]]


def _seconds(text: str) -> str:
    return f'"{_unit(text) if text in ("minute", "hour") else round(amount(text), 3):.10g} s"'


def _point(text: str, of: str) -> str:
    if re.search("half-?way|mid", text):
        return _fraction(1, 2, of)
    if re.search(EDGE, text):
        return f"end({of})" if text.endswith("end") else f"start({of})"
    return _seconds(text)


def _fraction(part: int, parts: int, of: str) -> str:
    return f'end(first("{100 * part / parts:.3f}%", of={of}))' if part else f"start({of})"


def _range(found: re.Match[str], of: str) -> When:
    unit = re.findall(_UNIT, re.sub(_NUMBER, " ", f"{found[1]} {found[2]}"))  # "10 to 20 minutes" names it once.
    ends = [f"{end} {unit[-1] if unit else 's'}" if re.fullmatch(_NUMBER, end) else end for end in (found[1], found[2])]
    return When(f"between({_point(ends[0], of)}, {_point(ends[1], of)})")


def _part(found: re.Match[str], of: str) -> When:
    parts = _PARTS[found[2]]
    index = 1 if found[1] == "middle" else min(_ORDINALS.get(found[1], parts), parts) - 1
    return When(f"between({_fraction(index, parts, of)}, {_fraction(index + 1, parts, of)})")


_Reader = Callable[[re.Match[str], str], When]
_SIZE = rf"({_AMOUNT}|minute|hour)"
_UNTIL = r"(?: and | to | until | till | through | ?[-\u2013] ?)"
_ENDS = rf"({_POINT}|{EDGE})"
_FORMS: list[tuple[str, _Reader]] = [
    (rf"(?:between |from |(?!{_PIECE}{_AND_SMALLER})){_ENDS}{_UNTIL}{_ENDS}", _range),
    (rf"(?:between |from )?({_NUMBER})(?: and | to | ?[-\u2013] ?(?=\d))({_AMOUNT})", _range),
    (rf"(?:between |from )?(minutes? {_NUMBER})(?: and | to | ?[-\u2013] ?)({_NUMBER})", _range),
    (rf"(?:{_LEAD}|within) {_SIZE}(?: after| of {_START})?", lambda m, of: When(f"first({_seconds(m[1])}, of={of})")),
    (rf"within {_SIZE} (?:of the end|before)", lambda m, of: When(f"last({_seconds(m[1])}, of={of})")),
    (rf"(?:last|final|closing) {_SIZE}", lambda m, of: When(f"last({_seconds(m[1])}, of={of})")),
    (rf"(?:past|previous) {_SIZE}", lambda m, _: When(f"last({_seconds(m[1])})")),
    (r"(first|second|third|fourth|middle|last|final|latter) (half|third|quarter)", _part),
    (
        rf"({'|'.join(_ORDINALS)}|last) (?:time|appearance|episode|use|occurrence)",
        lambda m, _: When(episode=_ORDINALS.get(m[1], -1)),
    ),
    (rf"({_AMOUNT}) ago", lambda m, _: When(moment=f"now - {_seconds(m[1])}")),
    (
        rf"({_AMOUNT}) (?:before the end|from the end|before|earlier)",
        lambda m, of: When(moment=f"end({of}) - {_seconds(m[1])}"),
    ),
    (
        rf"({_AMOUNT}) (?:into(?: it)?|in|after {_START}|after|later)",
        lambda m, of: When(moment=f"start({of}) + {_seconds(m[1])}"),
    ),
    (
        rf"(?:after|since|beyond|past|from) ({_POINT})(?: onwards?| on)?",
        lambda m, of: When(f"between({_point(m[1], of)}, now)", _point(m[1], of)),
    ),
    (
        rf"(?:before|by|until|till|up to|prior to) ({_POINT})",
        lambda m, of: When(f'between("0 s", {_point(m[1], of)})', _point(m[1], of)),
    ),
    (r"(?:by )?(?:the )?(?:very )?(start|beginning|outset|end)", lambda m, of: When(moment=_point(f"the {m[1]}", of))),
    (rf"(?:t ?= ?)?({_POINT})", lambda m, of: When(moment=_point(m[1], of))),
    (r"(\d{1,6}(?:\.\d{1,6})?)", lambda m, of: When(moment=_point(f"{m[1]} s", of))),
    (NOW, lambda m, _: When(moment="now")),
]
# Only these words may surround a time. Any other, such as "excluding", could change its meaning.
_BEFORE = r"(?:(?:at|in|during|over|for|around|about) )?(?:the )?"
_AFTER = r"(?:(?: of)? (?:the|this) (?:operation|case|video|recording|procedure|surgery|phase|step))?"
_PATTERNS = [(re.compile(rf"{_BEFORE}(?:{form}){_AFTER}"), read) for form, read in _FORMS]


def read_time(text: str, of: str = "video") -> When | None:
    """ "First", "last", "into" and "halfway" count within `of`. Clock times, "past" and "ago" do not."""
    phrase = " ".join(text.lower().split())
    return next((read(found, of) for pattern, read in _PATTERNS if (found := pattern.fullmatch(phrase))), None)
