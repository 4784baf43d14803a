"""Names of labels and videos, as files spell them and people type them."""

import re
from unicodedata import normalize

from perception.vocabulary import canonical

MAX_LABEL_LENGTH = 200


def label_name(text: object) -> str:
    """The vocabulary's name for a label. Commas survive only between the three parts of a triplet."""
    name = canonical(normalize("NFKC", text)) if isinstance(text, str) else ""
    if name.count(",") != 2:
        name = name.replace(",", "_").strip("_")
    if not all(name.split(",")) or len(name) > MAX_LABEL_LENGTH:
        raise ValueError(f"{text!r:.60} is not a name: give 1 to {MAX_LABEL_LENGTH} letters or digits")
    return name


def name_key(name: str) -> str:
    """Equal for names that differ only in case, punctuation, zero padding, file type or the word for video."""
    plain = re.sub(r"\.(mp4|avi|mov|mkv|webm|mpe?g|m4v|wmv|mts)$", "", normalize("NFKC", name).strip().casefold())
    words = [word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", plain)]
    return " ".join(words[1:] if len(words) > 1 and words[0] in ("video", "vid", "v") else words)


def match_names(typed: str, names: list[str]) -> list[str]:
    """The names that `typed` can mean: itself, else another spelling, else those that end in its number."""
    key = name_key(typed)
    return (
        [name for name in names if name == typed]
        or [name for name in names if name_key(name) == key]
        or [name for name in names if key.isdecimal() and name_key(name).split()[-1:] == [key]]
    )
