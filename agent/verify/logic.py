"""Rules for small words that change a question: "Was the hook never used?" must not become `exists("hook")`."""

from agent.mentions import EXCEPT, YES_OR_NO
from agent.verify.cues import FIRST, LAST
from agent.verify.rule import Rule

_KIND = r"(?:instrument|tool|phase|stage|step|structure|organ|event|action)"
_ALWAYS = (
    r"always|throughout|constantly|continuously|non-?stop|all (?:the time|the way|along|through)|at all times"
    r"|(?:whole|entire|full) (?:time|way|duration|length)|for (?:the (?:whole|entire)|all of)|(?:start|beginning) to"
)
_EVERY = rf"(?<!at )(?<!in )(?:all|every|each)(?: of)?(?: the| \w+)? {_KIND}"
_SOLE = r"the only|sole\b|only (?:the|an?)\b|nothing but"
_RETURN = r"(?:go|goes|went|come|comes|came|brought) back|return|recur|reappear|revisit"
_AGAIN = rf"again\b|repeat|reus|{_RETURN}"
_NEVER = r"never|neither|unused|skip(?! to| ahead)|omit|left out|absent(?!.*\b(?:any|ever))"
_RANKED = (
    rf"(?<!before )(?<!after )(?<!in )(?<!during )(?<!of )(?<!than )(?<!by )(?<!until )"
    rf"the (?:(?:{FIRST}|{LAST}|longest|shortest|quickest|largest|biggest|smallest|main) {_KIND}|(?:most|least)\b)"
)
_ADJACENT = r"(?:right|immediately|directly|straight) (?:after|before)|the (?:next|previous) (?:phase|stage|step)"
_NO_ANY = r"^(?!.*\b(?:any\w*|ever|some\w*|at all)\b)"
_APART = r"^(?!.*(?:together|same|once|simultan|concurrent|overlap|frame|view|screen|visible|\d|now))"
AT_ONCE = r"at (?:the same time|once|a time|one time)|simultaneous|together|concurrent"
_IN_VIEW = r"in (?:view|sight|(?:the )?(?:frame|picture))|on (?:the )?screen|visible"
_ORDERED = r"earlier|later|next\(|previous\(|difference|phases\(|^refusal"
_NOT_ONE_SIGHTING = "^(?!yes or no: exists)"

ONLY_IF = [
    Rule(r"\balways\(", (_ALWAYS,), "all of the time"),
    Rule(r"\bevery\(", (rf"{_EVERY}|both|all\b",), "every one"),
    Rule(r"\bonly\(", (_SOLE,), "the only one"),
    Rule(r"\bnever\(", (_NEVER,), "an absence"),
    Rule(r"\brecurs\(", (f"{_AGAIN}|more than once|multiple|several",), "a return"),
    Rule(r"\b(?:others|any_other)\(", (EXCEPT,), "the others"),
    Rule(r"\bsame\(", (f"{_RANKED}|{_ADJACENT}",), "a place in an order"),
    Rule(r"\bequal\(", (r"same|equal|exact|once|twice|times|two|three|four|\d",), "two equal things"),
    Rule(r"\bat_least\(", (r"at least|or more|\bever\b",), "a lower limit"),
    Rule(r"\bat_most\(", ("at most|or less|or fewer",), "an upper limit"),
    Rule(r"\bcount_at_once\(", (rf"{AT_ONCE}|\bever\b",), "things seen at once"),
]

REQUIRED = [
    Rule(_NOT_ONE_SIGHTING, (_ALWAYS, _NO_ANY), "all of the time"),
    Rule(_NOT_ONE_SIGHTING, (_EVERY,), "every one"),
    Rule(_NOT_ONE_SIGHTING, ("both", _APART), "each of them"),
    Rule(_NOT_ONE_SIGHTING, (_SOLE,), "the only one"),
    Rule(r"never\(|^refusal", (YES_OR_NO, _NEVER), "an absence"),
    Rule(r"\A(?!yes or no: exists)|after=|during=|at=\"", (_AGAIN,), "a return"),
    Rule(r"\A(?!time: first\()|after=|\", during=|at=\"", (_RETURN,), "a return"),
    Rule(r"other|without=|versus|^refusal", (EXCEPT,), "an exception"),
    Rule(r"same\(|versus|^refusal", (YES_OR_NO, _RANKED), "a place in an order"),
    Rule(r"^(?!yes or no: (?:earl|lat|mor|les|eq|ex|at_))", (_ADJACENT,), "a neighbour in the order"),
    Rule(r"same\(|^refusal", (YES_OR_NO, _ADJACENT), "a neighbour in the order"),
    Rule(r"^(?!.*at=(?:first|last)\(\))", (rf"the (?:{FIRST}|{LAST}) (?:instrument|tool)",), "a place in an order"),
    Rule(r"next\(|previous\(|^refusal", (r"^(?:which|what) \w+ (?:replac|took over)",), "a neighbour in the order"),
    Rule(_ORDERED, (r"(?:follow(?:s|ed)?|preced(?:es?|ed)) (?:the|an?|by)\b",), "an order"),
    Rule("^refusal", (r"(?:twice|half|times) as \w+ as",), "a multiple"),
    Rule(r"^(?!.*equal\()", ("than|at least|at most",), "more or less"),
    Rule("^(?!yes or no: (?:more|less))", ("at least|at most",), "a limit that counts too"),
    Rule(r"^(?!.*count_different\()|at=", (rf"how many {_KIND}s", AT_ONCE), "things seen at once"),
    Rule(r"count_at_once|^refusal", (r"ever\b", rf"(?:two|three|four|\d) {_KIND}s", _IN_VIEW), "things seen at once"),
]
