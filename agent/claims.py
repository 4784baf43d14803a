"""Ordinary words that claim something about a label, such as "normal" in "Is the liver normal?".

Elsewhere they only frame a question. Here, passing over one would answer "Yes, the liver was in view".
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from agent.mentions import ASKS_WHETHER, Mention
from perception.evidence import DETECTION, EVENT, SEGMENTATION, TRIPLET
from skills.words import WORD, stem

_JUDGEMENTS = "correct correctly well fine nice nicely great ok okay useful handy straightforward"
_CONDITIONS = (
    "normal normally usual typical big large long short high low full empty open closed black narrow plain simple "
    "rough straight bare separate different fast slow slowly quick quickly loosely exposed isolated tied activate "
    "fire trigger load dock power move stick knock poke split trim wound wrap drag completely fully partly partially "
    "forget forgot inside behind"
)
_HANDLING = "remove pull pick draw hold held handle hit replace withdraw withdrawn insert extend tap mark"
"""An instrument that is removed has left the view. An organ has not."""

_YES_OR_NO = re.compile(rf"\s*{ASKS_WHETHER}(?!.*\b(?:than|compar\w+)\b)")
_ABOUT_OTHER_CASES = re.compile(r"\b(?:cases|operations|videos|others|cohort|library|me|mine|time|duration)\b")
_ENDS_A_CLAIM = re.compile(r"\W*$| ?\|| (?:at|in|on|during|by|the|when|while|enough|or|and|yet|already|after|before)\b")
_IDIOM = re.compile(
    r"\b(?:as well|(?:well|long|straight|quickly) (?:before|after)|for (?:\w+ )?long|in full|mov\w+ on)\b"
)
_ATTRIBUTES = (
    r"\bwh(?:at|ich) (type|kind|sort|class) of {}\b(?! (?:act|use|us|work|task|move))",
    r"\bwhich (hand)\b(?! side).* {}",
    r"\bhow (fast|quickly|slowly) \w+ the {} mov",
    r"{} (?:look )?(like)\W*$",
)
_LENGTH = r"\bhow (long) is the {}\W*$"
_ORDER = re.compile(r"\b(usual|normal|correct|right|typical|expected) (?:order|sequence)")
_RELATION = re.compile(r" (?:(?:is|was|still|already|now) )*(behind|inside|in front of|within|into|in) (?:the |an? )?")


def claims(text: str, rest: str, clause: tuple[int, int], found: Sequence[Mention]) -> Iterator[tuple[int, int]]:
    """Where the claims in a clause are. `rest` is the text with what was `found` blanked out by bars."""
    start, end = clause
    labels = sorted((m for m in found if m.type == "label" and start <= m.start < end), key=lambda m: m.start)
    objects = [label for label in labels if label.names(DETECTION, SEGMENTATION)]
    for label in objects:
        for pattern in (*_ATTRIBUTES, *([_LENGTH] if label.names(SEGMENTATION) else [])):
            if asked := re.compile(pattern.format(re.escape(label.text))).search(text, start, end):
                yield asked.span(1)
    if not _YES_OR_NO.match(text, start, end):
        return
    if order := _ORDER.search(text, start, end):
        yield order.span(1)
    if not labels:
        return
    for left, right in pairwise(objects):  # A flat picture has no depth.
        if relation := _RELATION.fullmatch(text, left.end, right.start):
            yield relation.span(1)

    words = _JUDGEMENTS
    if any(m.names(DETECTION, SEGMENTATION, EVENT, TRIPLET) for m in labels) and not _ABOUT_OTHER_CASES.search(text):
        words += f" {_CONDITIONS}"
    if objects and all(label.names(SEGMENTATION) for label in objects):
        words += f" {_HANDLING}"
    stems = set(map(stem, words.split()))
    rest = _IDIOM.sub(lambda idiom: "_" * len(idiom[0]), rest)
    for word in WORD.finditer(rest, start, end):
        if stem(word[0]) in stems and _ENDS_A_CLAIM.match(rest, word.end(), end):
            yield word.span()
