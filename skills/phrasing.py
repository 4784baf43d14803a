"""Times, labels and lists, as answers say them."""

from collections.abc import Iterable, Sequence
from itertools import islice

from perception.spans import Spans, clock
from perception.vocabulary import title

_LISTED_SPANS = 3
_LISTED_NAMES = 15
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()


def length(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    parts = [f"{amount} {unit}" for amount, unit in ((hours, "h"), (minute, "min"), (second, "s")) if amount]
    return " ".join(parts) or f"{round(seconds, 1):g} s"


def number(value: float) -> float:
    """Two decimals at most, and none for a whole number."""
    rounded = round(value, 2)
    return int(rounded) if rounded == int(rounded) else rounded


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def spoken(label: str) -> str:
    """`hook,dissect,gallbladder` is said as "hook: dissect gallbladder"."""
    if "," not in label:
        return title(label)
    instrument, *parts = label.split(",")
    rest = [title(part) for part in parts if not part.startswith("null_")]
    return f"{title(instrument)}: {' '.join(rest) or 'idle'}"


def quoted(text: str) -> str:
    return f"\u201c{text}\u201d"


def listed(items: Sequence[str], last: str = "and", limit: int = _LISTED_NAMES) -> str:
    if len(items) > limit:
        items = [*items[:limit], f"{len(items) - limit} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def names(labels: Iterable[str], last: str = "and") -> str:
    return listed([spoken(label) for label in labels], last)


def when(spans: Spans) -> str:
    shown = [f"{clock(start)} to {clock(end)}" for start, end in islice(spans, _LISTED_SPANS)]
    omitted = len(spans) - len(shown)
    return listed([*shown, f"{omitted} more, until {clock(spans.end)}"] if omitted else shown)


def ordinal(n: int) -> str:
    """Negative numbers count from the end."""
    if n < 0:
        return "last" if n == -1 else f"{ordinal(-n)} to last"
    suffix = "th" if n % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(n % 10, "th")
    return _ORDINALS[n - 1] if n <= len(_ORDINALS) else f"{n}{suffix}"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
