"""Whether a plan measures what the question's words ask for. It only ever rejects: the model proposes every plan."""

import re
from dataclasses import dataclass

from agent import notation
from agent.engines.base import Request
from agent.verify.cues import END, FIRST, LAST, START, cue
from agent.verify.slips import slip

_PERCENT = r"percent|pct|per cent|(?<!you )(?<!to )share|fraction|proportion|(?<!\d)(?<!\d )%"
_COUNT = r"many|number|count|times\b|often|frequen|tally|episode|occasion|appearances|bouts|stints|twice|once|#"
_MORE = r"more|longer|exceed|outlast|greater|over\b|bigger|larger|above|at least|slower|after|later|follow|behind|beat"
_LESS = r"less|short|quick|fast|fewer|under|small|below|within|brief|before|earl|prior|preced|ahead|first|sooner"
_AVERAGE = r"average|(?<!i )(?<!you )mean\b|typical"
_STAGE = r"(?:phase|stage|step|one)(?: that)?(?: c[ao]mes?)?(?: just| right| immediately| directly)?"
_OF_THE_PICTURE = r"(?! (?:of|\w+ of) (?!the (?:picture|frame|image|screen|view|field)))"
_TOP = rf"(?:(?:at|on|in|near) the (?:top|upper)|topmost|uppermost|highest up)\b{_OF_THE_PICTURE}"
_BOTTOM = rf"(?:(?:at|on|in|near) the (?:bottom|lower)|bottommost|lowest down)\b{_OF_THE_PICTURE}"
_CENTRE = rf"(?:(?:at|in|to|nearest) the cent(?:re|er)|most central|middle(?= of the))\b{_OF_THE_PICTURE}"
_ALWAYS = (
    r"always|throughout|constantly|continuously|non-?stop|all (?:the time|the way|along|through)|at all times"
    r"|(?:whole|entire|full) (?:time|way|duration|length)|for (?:the (?:whole|entire)|all of)|(?:start|beginning) to"
)
_EVERY = r"(?<!at )(?<!in )(?:all|every|each)(?: of)?(?: the| \w+)? (?:instrument|tool|phase|stage|step|structure)"
_SOLE = r"the only|sole\b|only (?:the|an?)\b|nothing but"
_AGAIN = r"again\b|(?:go|goes|went|come|comes|came|brought) back|return|repeat|recur|reappear|revisit|reus"
_NO_ANY = r"^(?!.*\b(?:any\w*|ever|some\w*|at all)\b)"
_APART = r"^(?!.*(?:together|same|once|simultan|concurrent|overlap|frame|view|screen|visible|\d|now))"
_NOT_ONE_SIGHTING = "^(?!yes or no: exists)"
_NO_MOMENT = r"^(?!.*at=(?:first|last))"
_OPENS = r"(?:^|[.?!:;,-] )(?:and |but |so |ok |okay )?"


@dataclass(frozen=True)
class _Rule:
    plan: str
    cues: tuple[str, ...]
    """The question must have every one."""
    about: str

    def is_cued(self, text: str) -> bool:
        return all(cue(each).search(text) for each in self.cues)


# What a plan may do only if the conversation speaks of it.
_ONLY_IF = [
    _Rule(r"\blast_", (LAST, START), "the start of the last episode"),
    _Rule(r"\bfirst_", (FIRST, END), "the end of the first episode"),
    _Rule(r"(?:at=|\(|, )last\(", (f"{LAST}|{END}|after|once|between|gap|since",), "an end"),
    _Rule(
        r"(?:instruments|targets|verbs|actions|tools_that)\(.*at=first", (f"{FIRST}|{START}|when|moment",), "a start"
    ),
    _Rule(r"\bnear\(", ("near|clos|next|adjacent|touch|contact|proxim|vicinity|beside|against|around",), "nearness"),
    _Rule(
        "after=", (f"after|since|once|follow|onward|from|beyond|later|remain|rest|post|again|{END}",), "a later time"
    ),
    _Rule(
        "before=", ("before|until|till|prior|by|up to|pre|ahead|earl|reach|lead|yet|already|far",), "an earlier time"
    ),
    _Rule(r"\bmean_", (_AVERAGE,), "an average"),
    _Rule(r"\bsum\(", (r"plus|combin|add|sum|together|total|both|\+",), "a sum"),
    _Rule(r"\blongest_", (r"longest|max|at most|unbroken|continuous|uninterrupted|stretch|straight",), "one stretch"),
    _Rule(r"[(=, ](?:episodes|count\w*)\(.*\), |\((?:episodes|count)", (_COUNT,), "a count"),
    _Rule(r"\bmost_", (_COUNT,), "the number of episodes"),
    _Rule(
        r"\bnext\(", ("after|next|follow|then|succe|subsequent|ensu|move|go on|lead|switch|transition",), "what follows"
    ),
    _Rule(r"\bprevious\(", ("before|preced|prior|previous|ahead|lead|led|follow|earlier",), "what precedes"),
    _Rule(r"\b(?:on_left|leftmost)", ("left",), "the left"),
    _Rule(r"\b(?:on_right|rightmost)", ("right",), "the right"),
    _Rule(r"\b(?:on_top|topmost)", (f"{_TOP}|above",), "the top"),
    _Rule(r"\b(?:on_bottom|bottommost)", (f"{_BOTTOM}|below|beneath|under",), "the bottom"),
    _Rule(r"\bcentremost", (_CENTRE,), "the centre"),
    _Rule(r"\balways\(", (_ALWAYS,), "all of the time"),
    _Rule(r"\bevery\(", (f"{_EVERY}|both|all\\b",), "every one"),
    _Rule(r"\bonly\(", (_SOLE,), "the only one"),
    _Rule(r"\brecurs\(", (f"{_AGAIN}|more than once|multiple|several",), "a return"),
    _Rule(r"\bequal\(", (f"same|equal|exact|once|twice|times|the (?:{FIRST}|{LAST})",), "two equal things"),
    _Rule(r"\b(?:more|later)\(", (_MORE,), "which is greater or later"),
    _Rule(r"\b(?:less|earlier)\(", (_LESS,), "which is smaller or earlier"),
]

# What a plan must do if the question speaks of it. A pattern with ^ is about the kind of answer.
_REQUIRED = [
    _Rule("^(?:percent|yes or no|label|refusal)", (_PERCENT,), "a percentage"),
    _Rule(
        "^(?:time|refusal)",
        (rf"{_OPENS}(?:when|(?:at |by )?what time) (?:is|was|does|did|do|are|were)\b[^,]*$",),
        "a time",
    ),
    _Rule("^(?!yes or no|label|count)", (rf"{_OPENS}(?:for )?how (?:long|many (?:sec|min))[^,.]*$",), "a duration"),
    _Rule(
        "^(?:label|description|refusal)",
        (r"(?:which|what) (?:phase|stage|step|instrument|tool|(?:anatomical )?structure|organ|tissue)s?\b[^,.]*$",),
        "a label",
    ),
    _Rule(
        "^(?:count|duration|time|percent|refusal)",
        (r"(?:how many|(?:^|what is )(?:the )?number of)\b[^,.]*$",),
        "a number",
    ),
    _Rule("^(?!yes or no)", (rf"{_OPENS}(?:which|what|how)\b(?! about| if|.* whether)[^,.]*$",), "more than yes or no"),
    _Rule(
        "^(?:yes or no|refusal)",
        (r"^(?!.*\b(?:or|wh\w+|how)\b)(?:.*[.:,] )?(?:is|are|was|were|did|does) [^,.?]*\??$",),
        "a yes or a no",
    ),
    _Rule(r"mean_|versus|area\(", (_AVERAGE,), "an average"),
    _Rule(r"longest|largest|most_often|versus|(?:phase|step)\(\"", ("longest",), "the longest"),
    _Rule(r"shortest|smallest|versus", ("shortest|briefest|quickest|fastest|least time",), "the shortest"),
    _Rule(_NO_MOMENT, (r"most(?! recent)|while|throughout|onward|from the (?:start|beginning|moment|end)",), "a span"),
    _Rule(_NO_MOMENT, (rf"{_PERCENT}|how (?:long|often)",), "a span"),
    _Rule("^(?:time|refusal)", (rf"where d\w+ [^,.]*(?:{START}|{END})",), "a time"),
    _Rule("^(?:label|refusal)", (r"which (?:(?:is|was|one|of)\b[^,.]*|of these\b[^.]*)$",), "a label"),
    _Rule("^(?:place|refusal)", (r"what is the (?:position|location) of|which (?:region|corner|quadrant)",), "a place"),
    _Rule(
        r"on_|position|most\(",
        (r"(?:on|to|at) the (?:left|right)|(?:left|right)(?:[ -]hand)? (?:half|side|of)|(?:left|right)most",),
        "a side",
    ),
    _Rule(r"on_(?:top|bottom)|position|most\(|^refusal", (f"{_TOP}|{_BOTTOM}|{_CENTRE}",), "a place"),
    _Rule(r"on_(?:top|bottom)|versus|more\(|less\(", (r"(?:above|below|beneath|underneath) the",), "a place"),
    _Rule(_NOT_ONE_SIGHTING, (_ALWAYS, _NO_ANY), "all of the time"),
    _Rule(_NOT_ONE_SIGHTING, (_EVERY,), "every one"),
    _Rule(_NOT_ONE_SIGHTING, ("both", _APART), "each of them"),
    _Rule(_NOT_ONE_SIGHTING, (_SOLE,), "the only one"),
    _Rule(r"\A(?!yes or no: exists)|after=|at=", (_AGAIN,), "a return"),
    _Rule(r"^(?!.*equal\()", ("than|at least|at most",), "more or less"),
    _Rule(
        "^(?!yes or no: (?:exists|earlier|later|more|less))",
        (rf"(?<!before )(?<!after )(?<!in )(?<!during )the (?:{FIRST}|{LAST}) (?:instrument|tool|phase|stage|step)",),
        "a place in the order",
    ),
    _Rule(r"area\(|versus|difference|^refusal", ("how (?:big|large) (?:is|was)|what size",), "a size"),
    _Rule(
        "^refusal",
        (
            _COUNT,
            r"(?:chang|swap|exchang|switch)\w* (?:of )?(?:instrument|tool)|(?:instrument|tool) (?:ex)?(?:chang|swap)",
        ),
        "a count of changes",
    ),
    _Rule(
        r"tools_that|actions|versus|^(?!label)",
        (r"^how (?:is|was|are|were|did|do|does) (?!.*(?:start|begin|end|finish|open|order))",),
        "how it was done",
    ),
    _Rule(
        r'tools_that\("|^(?!label|description)',
        (r"(?:which|what) (?:instrument|tool)s? [^,.]*(?:(?:acting|working|used) on|handling) the",),
        "the instrument that acts",
    ),
    _Rule(r"previous\(", (rf"(?:the|which|what) {_STAGE} (?:before|preced)",), "the one before"),
    _Rule(r"next\(", (rf"(?:the|which|what) {_STAGE} (?:follow|after(?! \w+ (?:min|sec|hour)| \d))",), "the one after"),
]


def misfit(request: Request, plan: str) -> str | None:
    """Why a plan, or any plan that starts so, does not fit the wording."""
    question, plan = request.reading.question, plan.strip()
    conversation = " ".join([*(turn.question for turn in request.history), question])
    for rule in _ONLY_IF:
        if re.search(rule.plan, plan) and not rule.is_cued(conversation):
            return f"The plan looks for {rule.about}, which the question does not ask about."
    whole = notation.is_whole(plan)
    for rule in _REQUIRED:
        decided = whole or (rule.plan.startswith("^") and ":" in plan)
        if decided and not re.search(rule.plan, plan) and rule.is_cued(question):
            return f"The question asks for {rule.about}, which the plan does not give."
    return slip(request, plan)
