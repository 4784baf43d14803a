"""What a question names: labels, times, numbers, and words that the evidence knows nothing about.

This chooses no skill. It tells the small model which arguments it may quote, and tells the verifier what an answer
has to account for.
"""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

from perception.evidence import TRIPLET
from skills.actions import parse_action
from skills.compare import PLAIN_NUMBER
from skills.lexicon import Lexicon, Term
from skills.query import CURRENT_PHASE, EITHER
from skills.times import EDGE, NOW, find_times
from skills.words import SMALL_WORDS, WORD, respelled, stem

MentionType = Literal["label", "kind", "missing", "unknown", "time", "number", "negation", "nearness"]

_LONGEST_NAME = 10
_THE_RECORDING = re.compile(
    r"\b(?:this|whole|entire|video|my|(?:in|of|is|into|during|throughout) the) clip\b(?!-| (?:appl|and|gun|plac))"
)
_ONCE = re.compile(r"(?<!than )\bonce\b")
_CLAUSE = re.compile(r"(?:[^.?!:;,]|(?<=\d)[.:](?=\d))+\??")
_ASKS = re.compile(r"\?|^\s*(?:and |but |so )?(?:wh|how|is|are|was|were|did|do|does|has|had|can|could|should|any|tell)")
_NEGATION = re.compile(
    r"\b(?:no|not|none|nothing|without|absent|absence|missing|off[ -]screen|out of (?:view|sight|frame))\b"
)
_NEARNESS = re.compile(
    r"\b(?:near(?:by)?|(?:close|next|adjacent) to|touch\w*|contact|proximity|vicinity|beside)\b(?! the (?:end|start))"
)


@dataclass(frozen=True)
class Mention:
    """`missing` is a concept of the shared vocabulary that this case lacks; `unknown` is in no vocabulary."""

    type: MentionType
    text: str
    start: int
    terms: tuple[Term, ...] = ()

    @property
    def is_now(self) -> bool:
        return self.type == "time" and bool(re.fullmatch(NOW, self.text))


@dataclass(frozen=True)
class Reading:
    question: str
    lexicon: Lexicon
    mentions: tuple[Mention, ...]

    def of(self, *types: MentionType) -> list[Mention]:
        return [mention for mention in self.mentions if mention.type in types]

    @property
    def negated(self) -> Mention | None:
        """The label that a "not" or "no" is closest to."""
        negations = self.of("negation")
        if not negations:
            return None
        at = negations[0].start
        return min(self.of("label", "kind"), key=lambda m: max(m.start - at, at - m.start - len(m.text)), default=None)

    @property
    def to_account_for(self) -> list[Mention]:
        """What a plan must use. "Now" is where every skill stops anyway, and "at the end" may be only an aside."""
        found = self.of("label", "time", "number")
        return [mention for mention in found if not mention.is_now and not re.fullmatch(f"at {EDGE}", mention.text)]


def read(question: str, lexicon: Lexicon) -> Reading:
    reader = _Reader(question.lower(), lexicon)
    reader.take_all(_THE_RECORDING, None)
    reader.take_all(CURRENT_PHASE, "label")
    for start, end in list(find_times(reader.rest)):
        reader.take("time", start, end)
    reader.take_labels(partial=False)
    reader.take_labels(partial=True)
    reader.take_all(_NEGATION, "negation")
    reader.take_all(_NEARNESS, "nearness")
    reader.take_all(_ONCE, None)
    reader.take_all(PLAIN_NUMBER, "number")
    reader.take_unknown()
    return Reading(question, lexicon, reader.joined())


class _Reader:
    """Takes mentions out of the text, so that no word is read twice."""

    def __init__(self, text: str, lexicon: Lexicon) -> None:
        self.text = self.rest = text
        self.lexicon = lexicon
        self.found: list[Mention] = []

    def take(self, type_: MentionType | None, start: int, end: int, terms: tuple[Term, ...] = ()) -> None:
        if type_:
            self.found.append(Mention(type_, self.text[start:end], start, terms))
        self.rest = self.rest[:start] + "|" * (end - start) + self.rest[end:]

    def take_all(self, pattern: re.Pattern[str], type_: MentionType | None) -> None:
        for match in pattern.finditer(self.rest):
            self.take(type_, match.start(), match.start() + len(match[0].rstrip()))

    def take_labels(self, *, partial: bool) -> None:
        """The longest names first, so that "gallbladder dissection" is not read as "gallbladder"."""
        words = [word for word in WORD.finditer(self.rest) if word[0] not in SMALL_WORDS]
        # A real word is no typo, however close it is to a label.
        fits = [self.lexicon.knows(w[0] if _is_ordinary(w[0]) else self.lexicon.spelled(w[0])) for w in words]
        for size in range(_LONGEST_NAME, 0, -1):
            for first in range(len(words) - size + 1):
                window = words[first : first + size]
                start, end = window[0].start(), window[-1].end()
                if not all(fits[first : first + size]) or re.search(r"[|,;?.]", self.rest[start:end]):
                    continue
                match = self.lexicon.match(self.rest[start:end])
                if match.partial and (not partial or all(_is_ordinary(word[0]) for word in window)):
                    continue
                if match.terms:
                    known = match.is_known or self._is_action(self.rest[start:end])
                    type_: MentionType = "kind" if match.is_kind else "label" if known else "missing"
                    self.take(type_, start, end, match.terms)

    def _is_action(self, phrase: str) -> bool:
        """Verbs and targets are no labels by themselves, but name triplets."""
        return TRIPLET in self.lexicon.labels and parse_action(self.lexicon, [phrase]) is not None

    def take_unknown(self) -> None:
        """Beside the question itself, a remark such as "For my trainees:" may say anything."""
        named = [mention.start for mention in self.found if mention.type in ("label", "kind")]
        for clause in _CLAUSE.finditer(self.text):
            if named and not _ASKS.search(clause[0]) and not any(clause.start() <= at < clause.end() for at in named):
                continue
            for word in WORD.finditer(self.rest, *clause.span()):
                if not _is_ordinary(word[0]) and not _is_ordinary_mistyped(word[0]):
                    self.take("unknown", *word.span())

    def joined(self) -> tuple[Mention, ...]:
        """In order, with "hook, clipper or scissors" as one mention, and "rusty hook" as one unknown thing."""
        mentions: list[Mention] = []
        for mention in sorted(self.found, key=lambda mention: -mention.start):
            if mentions and (type_ := self._joint_type(mention, following := mentions[-1])):
                text = self.text[mention.start : following.start] + following.text
                mentions[-1] = Mention(type_, text, mention.start, mention.terms + following.terms)
            elif not (mention.type == "label" and mention.terms and mention.terms in (m.terms for m in mentions)):
                mentions.append(mention)  # Else it is the same label in other words.
        return tuple(reversed(mentions))

    def _joint_type(self, left: Mention, right: Mention) -> MentionType | None:
        types, between = {left.type, right.type}, self.text[left.start + len(left.text) : right.start]
        if "unknown" in types and types <= {"unknown", "missing", "label"} and between in (" ", "-"):
            return "unknown"
        if types != {"label"} or not EITHER.fullmatch(between):
            return None
        tasks = [{term.task for term in mention.terms} for mention in (left, right)]
        return "label" if " or " in between or (" or " in right.text and tasks[0] <= tasks[1]) else None


@cache
def _ordinary() -> frozenset[str]:
    text = files("agent").joinpath("ordinary_words.txt").read_text(encoding="utf-8")
    return frozenset(re.sub(r"#.*", "", text).split()) | SMALL_WORDS


@cache
def _ordinary_stems() -> frozenset[str]:
    return frozenset(map(stem, _ordinary()))


def _is_ordinary(word: str) -> bool:
    return stem(word) in _ordinary_stems() or (word.endswith("ly") and word[:-2] in _ordinary())


def _is_ordinary_mistyped(word: str) -> bool:
    # A short word with a different letter is often another real word: "stent" is not "spent".
    meant = respelled(word, _ordinary())
    return meant != word and (len(word) > 6 or (set(meant) - set(word) <= set("aeiou") and set(word) <= set(meant)))
