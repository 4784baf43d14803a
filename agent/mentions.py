"""What a question names: labels, times, numbers, and words that the evidence knows nothing about.

This chooses no skill. It tells the small model which arguments it may quote, and tells the verifier what an answer
has to account for.
"""

import re
from dataclasses import dataclass
from typing import Literal

from skills.lexicon import Lexicon, Term
from skills.times import EDGE, NOW

MentionType = Literal["label", "kind", "missing", "unknown", "time", "number", "place", "negation", "nearness"]

NEVER = re.compile(r"\b(?:never|unused|skipped|omitted|left out|(?:did|was|were|is|are|do|does)n.?t)\b")
EXCEPT = r"\b(?:outside(?: of)?|excluding|except|apart from|other than|aside from|besides)\b"
ASKS_WHETHER = r"(?:and |but |so )?(?:is|are|was|were|did|does|do|has|have|had)\b(?!.*\b(?:wh(?:at|ich)|how)\b)"
YES_OR_NO = rf"^\W*{ASKS_WHETHER}"
ALONE = re.compile(r"\b(?:alone|solo|by itself|on its own)\b")
_ASKS_FOR = re.compile(r"\b(?:which|what|name|list)(?: all| of| the| these| every)* $")
_WHOLE_QUESTION = re.compile(
    r"(?:(?:for |in |at )?(?:how|wh\w+) [\w ]{0,40}?)?\b(?:is|are|was|were|did|does|do) (?!in |during )"
)
_REFERS_BACK = re.compile(
    r"\b(?:it|its|that|those|these|them|then|same|also|too|instead|again|else|other|former|latter|both|either"
    r"|(?:what|how) about|as well|compar\w+|longer|shorter|earlier|later|quicker|faster|more|less"
    r"|this (?:phase|stage|step|time|one))\b"
    r"|\b(?:there|this|after|before|afterwards|next)\W*$"
)
_FOR_ONE = re.compile(
    r"\b(?:which|what) (?:\w+ )?(?:structure|organ|tissue|target|tool|instrument|action|verb|phase|step) (?!types)"
)


@dataclass(frozen=True)
class Mention:
    """`missing` is a concept of the shared vocabulary that this case lacks; `unknown` is in no vocabulary."""

    type: MentionType
    text: str
    start: int
    terms: tuple[Term, ...] = ()
    is_aside: bool = False
    """A missing or unknown word that the question may not be about, so that a plan need not use it."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def names(self, *tasks: str) -> bool:
        return self.type == "label" and bool(self.terms) and all(term.task in tasks for term in self.terms)

    @property
    def is_now(self) -> bool:
        return self.type == "time" and bool(re.fullmatch(NOW, self.text))


@dataclass(frozen=True)
class Reading:
    question: str
    lexicon: Lexicon
    mentions: tuple[Mention, ...]
    is_still: bool

    def of(self, *types: MentionType) -> list[Mention]:
        return [mention for mention in self.mentions if mention.type in types]

    @property
    def negated(self) -> Mention | None:
        """The label that a "not" or "no" is closest to."""
        negations = self.of("negation")
        if not negations or ALONE.fullmatch(negations[0].text):
            return None
        at = negations[0].start
        if re.fullmatch(f"without|{EXCEPT}", negations[0].text):  # These govern only what follows them.
            return next((mention for mention in self.of("label", "kind") if mention.start > at), None)
        named = self.of("kind") if NEVER.fullmatch(negations[0].text) else self.of("label", "kind")
        return min(named, key=lambda m: max(m.start - at, at - m.end), default=None)

    @property
    def kind_asked_for(self) -> str | None:
        """The task of the kind in "which tools...?" or "name the phases"."""
        kinds = self.of("kind")
        for kind in kinds:
            is_compound = any(other.start == kind.end + 1 for other in kinds)  # "Which instrument actions...?"
            if _ASKS_FOR.search(self.question.lower(), 0, kind.start) and not is_compound:
                return kind.terms[0].task
        return None

    @property
    def alternatives(self) -> Term | None:
        """The first of the labels in "hook, clipper or scissors", where the question names nothing else."""
        labels = self.of("label")
        return labels[0].terms[0] if len(labels) == 1 and " or " in labels[0].text and labels[0].terms else None

    @property
    def stands_alone(self) -> bool:
        """A whole question that names its own subject and points to nothing said before."""
        text = self.question.lower()
        return bool(self.of("label") and _WHOLE_QUESTION.match(text) and not _REFERS_BACK.search(text))

    @property
    def asks_for_one(self) -> bool:
        return bool(_FOR_ONE.search(self.question.lower()))

    @property
    def lacking(self) -> list[Mention]:
        """What the question is about, and the evidence is not."""
        return [mention for mention in self.of("missing", "unknown") if not mention.is_aside]

    @property
    def to_account_for(self) -> list[Mention]:
        """What a plan must use. "Now" is where every skill stops anyway, and "at the end" may be only an aside."""
        found = self.of("label", "time", "number", "place")
        return [mention for mention in found if not mention.is_now and not re.fullmatch(f"at {EDGE}", mention.text)]
