"""Finds the mentions in a question."""

import re
from dataclasses import replace

from agent.claims import claims
from agent.mentions import ALONE, EXCEPT, NEVER, YES_OR_NO, Mention, MentionType, Reading
from agent.ordinary import is_ordinary, is_ordinary_mistyped
from perception.evidence import DETECTION, PHASE, TRIPLET
from skills.actions import parse_action
from skills.compare import COUNT_WORDS, PLAIN_NUMBER
from skills.lexicon import STEP, Lexicon, Term
from skills.query import CURRENT_PHASE, EITHER
from skills.rank import PLACE
from skills.times import find_times
from skills.words import SMALL_WORDS, WORD

_LONGEST_NAME = 10
_THE_RECORDING = re.compile(
    r"\b(?:this|whole|entire|video|my|teaching|short|(?:in|of|is|into|during|throughout|trim|edit) the) clip\b"
    r"(?!-|/| (?:appl|and|gun|plac))"
)
_IDIOM = re.compile(
    r"^(?:ok(?:ay)?,? |and )?now\b(?=,| do| for| the| same| what about)|\bfor good\b|\bm ?& ?m\b"
    r"|\b(?:frame|still|screenshot|snapshot|image|picture) (?:is )?from\b"
    r"|\byes(?: or |/|-or-)no\b|\bor not?\b(?= *[?.]|$)|\bwhether or not\b|^no[,.]|, no(?=\?)|\bnot sure\b"
    r"|\b(?:where|what time) should (?:i|we)\b"
)
_INCLUDED = re.compile(r"(?<=[,(]) ?(?:[a-z]+ ){1,3}included\b(?=[)?.,]|$)")
"""In "how many tools, bag included?", the bag is no condition."""
_ONCE = re.compile(r"(?<!than )(?<!only )(?<!just )(?<!exactly )\bonce\b")
_AMOUNT_IN_WORDS = re.compile(
    r"(?<!the )(?<!these )(?<!left )(?<!right )(?<!top )(?<!upper )(?<!bottom )(?<!lower )(?<!hand )"
    rf"\b(?:(?:{COUNT_WORDS})\b(?= (?:\||times|or|diff))|(?:half|most)(?= of| the))"
)
"""In a yes-or-no question, "two graspers" and "most of the time" are amounts to compare with."""
_CLAUSE = re.compile(r"(?:[^.?!:;,]|(?<=\d)[.:](?=\d))+\??")
_SENTENCE = re.compile(r"(?:[^.?!]|(?<=\d)\.(?=\d))+\??")
_ASKS = re.compile(
    r"\?|^\s*(?:and |but |so )?(?:wh|how|is|are|was|were|did|do|does|has|had|can|could|should|any|tell|name|list|give)"
)
_NEGATION = re.compile(
    r"\b(?:no|not|none|nothing|without|absent|absence|missing|off[ -]screen|out of (?:view|sight|frame))\b"
)
_BEFORE_A_NOUN = re.compile(
    r"\b(?:the|an?|any|some|this|that|of|there|what|which|much|many|long|was|were|is|are|with) $"
)
_NEARNESS = re.compile(
    r"\b(?:up against|near(?:by)?|(?:close|next|adjacent) to|touch\w*|contact|proximity|vicinity|beside)\b"
    r"(?! the (?:end|start))"
)


def read(question: str, lexicon: Lexicon, *, is_still: bool = False) -> Reading:
    reader = _Reader(question.lower(), lexicon)
    reader.take_all(_THE_RECORDING, None)
    reader.take_all(_IDIOM, None)
    reader.take_all(_INCLUDED, None)
    reader.take_all(CURRENT_PHASE, "label")
    reader.take_all(PLACE, "place")
    times = list(find_times(reader.rest))
    for start, end in times:
        # "This frame" means now, unless it is the only frame or another time says which.
        says_nothing = (is_still or len(times) > 1) and reader.text.startswith("this ", start)
        reader.take(None if says_nothing else "time", start, end)
    reader.take_labels(partial=False)
    reader.take_labels(partial=True)
    reader.take_negations()
    reader.take_all(_NEARNESS, "nearness")
    reader.take_all(_ONCE, None)
    reader.take_all(PLAIN_NUMBER, "number")
    if re.match(YES_OR_NO, reader.text):
        reader.take_all(_AMOUNT_IN_WORDS, "number")
    reader.take_claims()
    reader.take_unknown()
    return Reading(question, lexicon, reader.with_asides(reader.joined()), is_still)


class _Reader:
    """Takes mentions out of the text, so that no word is read twice."""

    def __init__(self, text: str, lexicon: Lexicon) -> None:
        self.text = self.rest = text
        self.lexicon = lexicon
        self.found: list[Mention] = []
        self._remarks = _remarks(text)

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
        fits = [self.lexicon.knows(w[0] if is_ordinary(w[0]) else self.lexicon.spelled(w[0])) for w in words]
        for size in range(_LONGEST_NAME, 0, -1):
            for first in range(len(words) - size + 1):
                window = words[first : first + size]
                start, end = window[0].start(), window[-1].end()
                if not all(fits[first : first + size]) or re.search(r"[|,;?.]", self.rest[start:end]):
                    continue
                match = self.lexicon.match(self.rest[start:end])
                if match.partial and (not partial or all(is_ordinary(word[0]) for word in window)):
                    continue
                if match.terms and not (match.partial and self._in_remark(start)):
                    known = match.is_known or self._is_action(self.rest[start:end])
                    type_: MentionType = "kind" if match.is_kind else "label" if known else "missing"
                    self.take(type_, start, end, match.terms)

    def _is_action(self, phrase: str) -> bool:
        """Verbs and targets are no labels by themselves, but name triplets."""
        return TRIPLET in self.lexicon.labels and parse_action(self.lexicon, [phrase]) is not None

    def take_negations(self) -> None:
        patterns = [_NEGATION]
        if any(m.type == "kind" for m in self.found) and re.search(r"\b(?:which|what|list|any)\b", self.text):
            patterns.append(NEVER)  # "Which tools were never used?"
        if any(m.names(DETECTION) for m in self.found) and not any(m.names(PHASE, STEP) for m in self.found):
            patterns.append(ALONE)
        if not any(m.type == "kind" and self._has_label_of(m) for m in self.found):
            patterns.append(re.compile(EXCEPT))  # "Outside Calot" is without it, but "besides the hook" is not.
        for match in (match for pattern in patterns for match in pattern.finditer(self.rest)):
            self.take(None if self._in_remark(match.start()) else "negation", *match.span())

    def take_claims(self) -> None:
        for clause in _CLAUSE.finditer(self.text):
            for span in set(claims(self.text, self.rest, clause.span(), self.found)):
                self.take("unknown", *span)

    def take_unknown(self) -> None:
        """Beside the question itself, a remark such as "For my trainees:" may say anything."""
        named = [mention.start for mention in self.found if mention.type in ("label", "kind")]
        for clause in _CLAUSE.finditer(self.text):
            if named and not _ASKS.search(clause[0]) and not any(clause.start() <= at < clause.end() for at in named):
                continue
            for word in WORD.finditer(self.rest, *clause.span()):
                if not is_ordinary(word[0]) and not is_ordinary_mistyped(word[0]):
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

    def with_asides(self, mentions: tuple[Mention, ...]) -> tuple[Mention, ...]:
        return tuple(
            replace(m, is_aside=m.type in ("missing", "unknown") and self._is_aside(m, mentions)) for m in mentions
        )

    def _is_aside(self, word: Mention, mentions: tuple[Mention, ...]) -> bool:
        labels = [mention for mention in mentions if mention.type == "label"]
        if self._in_remark(word.start):
            # The question must stand without the remark: "There was bleeding. When?" does not.
            asked = {m.type for m in mentions if not self._in_remark(m.start)}
            return bool(asked & {"label", "time"}) or ("kind" in asked and any(m.names(PHASE, STEP) for m in labels))
        # A phase cannot break or be rusty, so an odd verb beside one is only a way to ask about its time.
        about_phases = bool(labels) and all(mention.names(PHASE, STEP) for mention in labels)
        timed = re.search(r"\b(?:how long|time|seconds|minutes|duration|when)\b", self.text)
        is_noun = word.type == "missing" or word.terms or _BEFORE_A_NOUN.search(self.text, 0, word.start)
        return bool(about_phases and timed and not is_noun and not re.search("(?:during|while) ", self.text))

    def _has_label_of(self, kind: Mention) -> bool:
        return any(mention.names(kind.terms[0].task) for mention in self.found)

    def _in_remark(self, at: int) -> bool:
        return any(start <= at < end for start, end in self._remarks)

    def _joint_type(self, left: Mention, right: Mention) -> MentionType | None:
        types, between = {left.type, right.type}, self.text[left.end : right.start]
        if "unknown" in types and types <= {"unknown", "missing", "label"} and between in (" ", "-"):
            is_closed = re.search(r"(?:phase|stage|step)$", left.text) or self._in_remark(left.start)
            return None if left.names(PHASE, STEP) and is_closed else "unknown"
        if types != {"label"} or not EITHER.fullmatch(between):
            return None
        tasks = [{term.task for term in mention.terms} for mention in (left, right)]
        return "label" if " or " in between or (" or " in right.text and tasks[0] <= tasks[1]) else None


def _remarks(text: str) -> list[tuple[int, int]]:
    """The sentences that ask nothing, where another does."""
    sentences = list(_SENTENCE.finditer(text))
    remarks = [each.span() for each in sentences if not _ASKS.search(each[0])]
    return remarks if len(remarks) < len(sentences) else []
