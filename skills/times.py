"""Times as people type them: 12:30, 4m30s, "the last two minutes", "between 10 and 20 minutes"."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from skills.observation import UnclearError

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
_TAIL = r"(?:last|final|past|closing|previous)"


@dataclass(frozen=True)
class When:
    """A moment, if `start` equals `end`, or a window."""

    start: float
    end: float
    point: float | None = None
    """The moment to use where only a moment makes sense: "which phase after 20 minutes?"."""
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


def _moment(time: float) -> When:
    return When(time, time, time)


def _point(text: str, start: float, end: float) -> float:
    if re.search("half-?way|mid", text):
        return (start + end) / 2
    if re.search(EDGE, text):
        return end if text.endswith("end") else start
    return amount(text)


def _range(found: re.Match[str], start: float, end: float) -> When:
    ends = found[1], found[2]
    unit = re.findall(_UNIT, re.sub(_NUMBER, " ", " ".join(ends)))  # "10 to 20 minutes" names it once.
    times = [
        _number(text) * _unit(unit[-1] if unit else "s") if re.fullmatch(_NUMBER, text) else _point(text, start, end)
        for text in ends
    ]
    return When(min(times), max(times))


def _part(found: re.Match[str], start: float, end: float) -> When:
    parts = _PARTS[found[2]]
    index = 1 if found[1] == "middle" else min(_ORDINALS.get(found[1], parts), parts) - 1
    step = (end - start) / parts
    return When(start + index * step, start + (index + 1) * step)


def _size(text: str) -> float:
    return amount(text) or _unit(text)


_Reader = Callable[[re.Match[str], float, float], When]
_SIZE = rf"({_AMOUNT}|minute|hour)"
_UNTIL = r"(?: and | to | until | till | through | ?[-\u2013] ?)"
_ENDS = rf"({_POINT}|{EDGE})"
_FORMS: list[tuple[str, _Reader]] = [
    (
        rf"(?:between |from |(?!{_PIECE}{_AND_SMALLER})){_ENDS}{_UNTIL}{_ENDS}",
        _range,
    ),
    (rf"(?:between |from )?({_NUMBER})(?: and | to | ?[-\u2013] ?(?=\d))({_AMOUNT})", _range),
    (rf"(?:between |from )?(minutes? {_NUMBER})(?: and | to | ?[-\u2013] ?)({_NUMBER})", _range),
    (rf"{_LEAD} {_SIZE}", lambda m, start, end: When(start, start + _size(m[1]))),
    (rf"within {_SIZE} (?:of the end|before)", lambda m, start, end: When(end - _size(m[1]), end)),
    (rf"within {_SIZE}(?: after| of {EDGE})?", lambda m, start, end: When(start, start + _size(m[1]))),
    (rf"{_TAIL} {_SIZE}", lambda m, start, end: When(end - _size(m[1]), end)),
    (r"(first|second|third|fourth|middle|last|final|latter) (half|third|quarter)", _part),
    (
        rf"({'|'.join(list(_ORDINALS)[1:])}) (?:time|appearance|episode|use|occurrence)",
        lambda m, s, e: When(0, e, episode=_ORDINALS[m[1]]),
    ),
    (rf"({_AMOUNT}) (?:ago|before the end|from the end|before|earlier)", lambda m, _, end: _moment(end - amount(m[1]))),
    (rf"({_AMOUNT}) (?:into|after {EDGE}|after|later)", lambda m, start, _: _moment(start + amount(m[1]))),
    (
        rf"(?:after|since|beyond|past|from) ({_POINT})(?: onwards?| on\b)?",
        lambda m, s, e: When(t := _point(m[1], s, e), max(t, e), t),
    ),
    (rf"(?:before|by|until|till|up to|prior to) ({_POINT})", lambda m, s, e: When(0, t := _point(m[1], s, e), t)),
    (rf"(?:at|by) ({EDGE})", lambda m, s, e: _moment(_point(m[1], s, e))),
    (rf"(?:t ?= ?)?({_POINT})", lambda m, s, e: _moment(_point(m[1], s, e))),
    (NOW, lambda m, _, end: _moment(end)),
]
_PATTERNS = [(re.compile(rf"(?<!\w)(?<!\d[:.])(?:{form})(?!\w|:\d)"), read) for form, read in _FORMS]


def find_times(text: str) -> Iterator[tuple[int, int]]:
    """Where the text's time phrases are, taking the longest reading of each."""
    lowered = re.sub(r"[A-Z]", lambda letter: letter[0].lower(), text)
    found = [match.span() for pattern, _ in _PATTERNS for match in pattern.finditer(lowered)]
    reached = 0
    for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
        if start >= reached:
            reached = end
            yield start, end


def parse_time(text: str, start: float, end: float) -> When:
    """Read a time phrase. "First", "last", "into" and "halfway" count from `start` and `end`; clock times do not."""
    phrase = " ".join(text.lower().split())
    if re.fullmatch(r"\d{1,9}(\.\d+)?", phrase):
        return _moment(float(phrase))
    phrase = re.sub(r"^(the )?(start|beginning|end)$", r"at the \2", phrase)
    spans = list(find_times(phrase))
    if len(spans) == 1:
        for pattern, read in _PATTERNS:
            if found := pattern.fullmatch(phrase[slice(*spans[0])]):
                return read(found, start, end)
    raise UnclearError(f"Which time is \u201c{text[:80]}\u201d? Try 12:30, 4m30s or \u201cthe last two minutes\u201d.")
