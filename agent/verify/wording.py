"""Whether a plan measures what the question's words ask for. It only ever rejects: the model proposes every plan."""

import re

from agent import notation
from agent.engines.base import Request
from agent.verify import logic
from agent.verify.cues import END, FIRST, LAST, START
from agent.verify.rule import Rule
from agent.verify.slips import slip
from skills.compare import COUNT_WORDS

_PERCENT = r"percent|pct|per cent|(?<!you )(?<!to )share|fraction|proportion|(?<!\d)(?<!\d )%"
_COUNT = r"many|number|count|times\b|often|frequen|tally|episode|occasion|appearances|bouts|stints|twice|once|#"
_MORE = (
    r"more|most|majority|longer|exceed|outlast|greater|over\b|bigger|larger|above|slower|after|later|behind|beat"
    r"|follow(?!ed by)|preceded by"
)
_LESS = (
    r"less|short|quick|fast|fewer|under|small|below|within|brief|before|earl|prior|ahead|first|sooner"
    r"|preced(?!ed by)|followed by"
)
_AVERAGE = r"average|(?<!i )(?<!you )mean\b|typical"
_STAGE = r"(?:phase|stage|step|one)(?: that)?(?: c[ao]mes?)?(?: just| right| immediately| directly)?"
_OF_THE_PICTURE = r"(?! (?:of|\w+ of) (?!the (?:picture|frame|image|screen|view|field)))"
_TOP = rf"(?:(?:at|on|in|near) the (?:top|upper)|topmost|uppermost|highest up)\b{_OF_THE_PICTURE}"
_BOTTOM = rf"(?:(?:at|on|in|near) the (?:bottom|lower)|bottommost|lowest down)\b{_OF_THE_PICTURE}"
_CENTRE = rf"(?:(?:at|in|to|nearest) the cent(?:re|er)|most central|middle(?= of the))\b{_OF_THE_PICTURE}"
_NO_MOMENT = r"^(?!.*at=(?:first|last))"
_OPENS = r"(?:^|[.?!:;,-] )(?:and |but |so |ok |okay )?"


# What a plan may do only if the conversation speaks of it.
_ONLY_IF = [
    *logic.ONLY_IF,
    Rule(r"\blast_", (LAST, START), "the start of the last episode"),
    Rule(r"\bfirst_", (FIRST, END), "the end of the first episode"),
    Rule(r"(?:at=|\(|, )last\(", (f"{LAST}|{END}|after|once|between|gap|since",), "an end"),
    Rule(r"(?:instruments|targets|verbs|actions|tools_that)\(.*at=first", (f"{FIRST}|{START}|when|moment",), "a start"),
    Rule(r"\bnear\(", ("near|clos|next|adjacent|touch|contact|proxim|vicinity|beside|against|around",), "nearness"),
    Rule("after=", (f"after|since|once|follow|onward|from|beyond|later|remain|rest|post|again|{END}",), "a later time"),
    Rule("before=", ("before|until|till|prior|by|up to|pre|ahead|earl|reach|lead|yet|already|far",), "an earlier time"),
    Rule(r"\bmean_", (_AVERAGE,), "an average"),
    Rule(r"\bsum\(", (r"plus|combin|add|sum|together|total|both|\+",), "a sum"),
    Rule(r"\blongest_", (r"longest|max|at most|unbroken|continuous|uninterrupted|stretch|straight",), "one stretch"),
    Rule(
        r"[(=, ](?:episodes|count\w*)\(.*\), |\((?:episodes|count)",
        (rf"{_COUNT}|{COUNT_WORDS}|\d+ (?!min|sec|h)",),
        "a count",
    ),
    Rule(r"\bmost_", (_COUNT,), "the number of episodes"),
    Rule(
        r"\bnext\(",
        ("after|next|follow|then|succe|subsequent|ensu|move|go on|lead|switch|transition|replac|over",),
        "what follows",
    ),
    Rule(r"\bprevious\(", ("before|preced|prior|previous|ahead|lead|led|follow|earlier",), "what precedes"),
    Rule(r"\b(?:on_left|leftmost)", ("left",), "the left"),
    Rule(r"\b(?:on_right|rightmost)", ("right",), "the right"),
    Rule(r"\b(?:on_top|topmost)", (f"{_TOP}|above",), "the top"),
    Rule(r"\b(?:on_bottom|bottommost)", (f"{_BOTTOM}|below|beneath|under",), "the bottom"),
    Rule(r"\bcentremost", (_CENTRE,), "the centre"),
    Rule(r"\b(?:more|later)\(", (_MORE,), "which is greater or later"),
    Rule(r"\b(?:less|earlier)\(", (_LESS,), "which is smaller or earlier"),
]

# What a plan must do if the question speaks of it. A pattern with ^ is about the kind of answer.
_REQUIRED = [
    *logic.REQUIRED,
    Rule("^(?:percent|yes or no|label|refusal)", (_PERCENT,), "a percentage"),
    Rule(
        "^(?:time|refusal)",
        (rf"{_OPENS}(?:when|(?:at |by )?what time) (?:is|was|does|did|do|are|were)\b[^,]*$",),
        "a time",
    ),
    Rule("^(?!yes or no|label|count)", (rf"{_OPENS}(?:for )?how (?:long|many (?:sec|min))[^,.]*$",), "a duration"),
    Rule(
        "^(?:label|description|refusal)",
        (r"(?:which|what) (?:phase|stage|step|instrument|tool|(?:anatomical )?structure|organ|tissue)s?\b[^,.]*$",),
        "a label",
    ),
    Rule(
        "^(?:count|duration|time|percent|refusal)",
        (r"(?:how many|(?:^|what is )(?:the )?number of)\b[^,.]*$",),
        "a number",
    ),
    Rule("^(?!yes or no)", (rf"{_OPENS}(?:which|what|how)\b(?! about| if|.* whether)[^,.]*$",), "more than yes or no"),
    Rule(
        "^(?:yes or no|refusal)",
        (r"^(?!.*\b(?:or|wh\w+|how)\b)(?:.*[.:,] )?(?:is|are|was|were|did|does) [^,.?]*\??$",),
        "a yes or a no",
    ),
    Rule(r"mean_|versus|area\(", (_AVERAGE,), "an average"),
    Rule(r"longest|largest|most_often|versus|(?:phase|step)\(\"", ("longest",), "the longest"),
    Rule(r"shortest|smallest|versus", ("shortest|briefest|quickest|fastest|least time",), "the shortest"),
    Rule(_NO_MOMENT, (r"most(?! recent)|while|throughout|onward|from the (?:start|beginning|moment|end)",), "a span"),
    Rule(_NO_MOMENT, (rf"{_PERCENT}|how (?:long|often)|how (?:big|large) (?!.*when)",), "a span"),
    Rule("^(?:time|refusal)", (rf"where d\w+ [^,.]*(?:{START}|{END})",), "a time"),
    Rule("^(?:label|refusal)", (r"which (?:(?:is|was|one|of)\b[^,.]*|of these\b[^.]*)$",), "a label"),
    Rule("^(?:place|refusal)", (r"what is the (?:position|location) of|which (?:region|corner|quadrant)",), "a place"),
    Rule(
        r"on_|position|most\(",
        (r"(?:on|to|at) the (?:left|right)|(?:left|right)(?:[ -]hand)? (?:half|side|of)|(?:left|right)most",),
        "a side",
    ),
    Rule(r"on_(?:top|bottom)|position|most\(|^refusal", (f"{_TOP}|{_BOTTOM}|{_CENTRE}",), "a place"),
    Rule(r"on_(?:top|bottom)|versus|more\(|less\(", (r"(?:above|below|beneath|underneath) the",), "a place"),
    Rule(r"area\(|versus|difference|^refusal", ("how (?:big|large) (?:is|was)|what size",), "a size"),
    Rule(
        "^refusal",
        (
            _COUNT,
            r"(?:chang|swap|exchang|switch)\w* (?:of )?(?:instrument|tool)|(?:instrument|tool) (?:ex)?(?:chang|swap)",
        ),
        "a count of changes",
    ),
    Rule(
        r"tools_that|actions|versus|^(?!label)",
        (r"^how (?:is|was|are|were|did|do|does) (?!.*(?:start|begin|end|finish|open|order))",),
        "how it was done",
    ),
    Rule(
        r'tools_that\("|^(?!label|description)',
        (r"(?:which|what) (?:instrument|tool)s? [^,.]*(?:(?:acting|working|used) on|handling) the",),
        "the instrument that acts",
    ),
    Rule(r"previous\(", (rf"(?:the|which|what) {_STAGE} (?:before|preced)",), "the one before"),
    Rule(r"next\(", (rf"(?:the|which|what) {_STAGE} (?:follow|after(?! \w+ (?:min|sec|hour)| \d))",), "the one after"),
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
