"""Whether a plan measures what the question's words ask for. It only ever rejects: the model proposes every plan."""

import re
from dataclasses import dataclass

from agent import notation
from agent.engines.base import Request
from agent.verify.objection import arguments_of
from perception.evidence import DETECTION, PHASE, SEGMENTATION, TRIPLET

_FIRST = r"first|earliest|initial"
_LAST = r"last|final|latest"
_START = r"start|beg[iau]n|onset|introduc|kick|enter|entr|commenc|debut|arriv|c[ao]mes? (?:in|back)|return|reappear"
_END = (
    r"end(?:s|ed|ing)?\b|finish|wrap|complet|conclu|stop|done|leav|left|exit|withdr|remov|away|disappear|vanish"
    r"|taken? out|go(?:es|ne)? out|went out|ceas|retire|depart|for good|until when|through with"
    r"|(?<!take )(?<!took )(?<!switch )over(?=[?,.]|$)"
)
_PERCENT = r"percent|pct|per cent|(?<!you )(?<!to )share|fraction|proportion|(?<!\d)(?<!\d )%"
_COUNT = r"many|number|count|times\b|often|frequen|tally|episode|occasion|appearances|bouts|stints|twice|once|#"
_MORE = r"more|longer|exceed|outlast|greater|over\b|bigger|larger|above|at least|slower|after|later|follow|behind|beat"
_LESS = r"less|short|quick|fast|fewer|under|small|below|within|brief|before|earl|prior|preced|ahead|first|sooner"
_AVERAGE = r"average|(?<!i )(?<!you )mean\b|typical"
_STAGE = r"(?:phase|stage|step|one)(?: that)?(?: c[ao]mes?)?(?: just| right| immediately| directly)?"
_SEVERAL = r"both|two|them|those|either|which|compar|differ|than|back|again"
_NO_MOMENT = r"^(?!.*at=(?:first|last))"
_OPENS = r"(?:^|[.?!:;,-] )(?:and |but |so |ok |okay )?"
_WHOLE = (
    r"(?:percent\w*|%|share|fraction|proportion|how much) of(?: all)?(?: the total)?"
    r"|^(?:out )?of(?: all)?(?: the)?(?: total)? (?:time|seconds|minutes)(?: that| when| with)?"
)
_LISTS = {
    "instruments": DETECTION,
    "tools_that": DETECTION,
    "anatomy": SEGMENTATION,
    "targets": SEGMENTATION,
    "verbs": TRIPLET,
    "actions": TRIPLET,
}


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})", re.IGNORECASE)


@dataclass(frozen=True)
class _Rule:
    plan: str
    cues: tuple[str, ...]
    """The question must have every one."""
    about: str

    def is_cued(self, text: str) -> bool:
        return all(_cue(cue).search(text) for cue in self.cues)


# What a plan may do only if the conversation speaks of it.
_ONLY_IF = [
    _Rule(r"\blast_", (_LAST, _START), "the start of the last episode"),
    _Rule(r"\bfirst_", (_FIRST, _END), "the end of the first episode"),
    _Rule(r"(?:at=|\(|, )last\(", (f"{_LAST}|{_END}|after|once|between|gap|since",), "an end"),
    _Rule(
        r"(?:instruments|targets|verbs|actions|tools_that)\(.*at=first", (f"{_FIRST}|{_START}|when|moment",), "a start"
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
    _Rule("^(?:count|duration|time|percent|refusal)", (r"how many\b[^,.]*$",), "a number"),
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
    _Rule("^(?:time|refusal)", (rf"where d\w+ [^,.]*(?:{_START}|{_END})",), "a time"),
    _Rule("^(?:label|refusal)", (r"which (?:is|was|one|of)\b[^,.]*$",), "a label"),
    _Rule(
        r"on_|position|most\(",
        (r"(?:on|to|at) the (?:left|right)|(?:left|right)(?:[ -]hand)? (?:half|side|of)|(?:left|right)most",),
        "a side",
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
    return next((reason for slip, reason in _SLIPS.items() if slip(request, plan)), None)


def _swaps_edges(request: Request, plan: str) -> bool:
    if not (found := re.match(r"(?:time: |label: \w+\(at=)(first|last)\(", plan)):
        return False
    question = request.reading.question.lower()
    for mention in request.reading.of("time", "label"):  # "In the last minute" asks for no end.
        question = question.replace(mention.text, "|")
    first, last, start, end = (bool(_cue(cue).search(question)) for cue in (_FIRST, _LAST, _START, _END))
    if last and start and not (first or end):
        return True  # It is the last episode's start.
    return (first or start) != (last or end) and found[1] != ("first" if first or start else "last")


def _swaps_operands(request: Request, plan: str) -> bool:
    if not (found := re.match(r'yes or no: (?:more|less|earlier|later)\(\w+\("([^"]+)".*?\), \w+\("([^"]+)"', plan)):
        return False
    starts = {mention.text: mention.start for mention in request.reading.mentions}
    return starts.get(found[1], -1) > starts.get(found[2], len(request.reading.question))


def _swaps_bound(request: Request, plan: str) -> bool:
    """In "A before B", the bound is B."""
    question, reading = request.reading.question.lower(), request.reading
    for side, text in re.findall(r'(before|after)="([^"]+)"', plan):
        starts = [mention.start for mention in reading.of("label") if mention.text == text]
        if starts and question.find(side) > starts[0] and reading.of("label")[-1].start > question.find(side):
            return True
    return False


def _asks_for_what_it_names(request: Request, plan: str) -> bool:
    for mention in request.reading.mentions:
        name = notation.quote(mention.text)
        if len(mention.terms) == 1 and (
            (mention.names(PHASE) and plan.startswith(f"label: phase({name}"))
            or (mention.names(DETECTION) and plan.startswith("label: tools_that(") and name in plan)
            or (mention.type == "label" and re.match(rf"label: \w+most\({re.escape(name)}(?:\)|, \w)", plan))
        ):
            return True
    return False


def _swaps_whole(request: Request, plan: str) -> bool:
    """In "what share of A is in B" and "of all the time that A is there, ...", the whole is A."""
    if not (found := re.match(r'percent: share\("([^"]+)", (?:during=)?"', plan)):
        return False
    return bool(re.search(rf"(?:{_WHOLE})(?: the)? {re.escape(found[1])}", request.reading.question.lower()))


def _lists_another_kind(request: Request, plan: str) -> bool:
    """The question "which tools retract the liver?" is not answered by a list of targets."""
    reading, found = request.reading, re.match(r"label: (\w+)\(", plan)
    kinds = reading.of("kind")
    if not found or found[1] not in _LISTS or len(kinds) != 1:
        return False
    asked_for = re.search(
        r"\b(?:which|what|name|list)(?: all| of| the| every)* $", reading.question[: kinds[0].start].lower()
    )
    task = kinds[0].terms[0].task
    return bool(asked_for) and task in _LISTS.values() and task != _LISTS[found[1]]


def _goes_back(request: Request, plan: str) -> bool:
    """After "the grasper?" and "and the hook?", "it" is the hook."""
    question = request.reading.question
    if len(request.history) < 2 or _cue(_SEVERAL).search(question):
        return False
    *older, last = ({notation.quote(text) for text in arguments_of(turn.calls)} for turn in request.history)
    return any(text in plan and text[1:-1] not in question.lower() for text in set().union(*older) - last)


_SLIPS = {
    _swaps_edges: "The plan gives a start where the question asks for an end, or the reverse.",
    _swaps_operands: "The plan compares the two things in the opposite order.",
    _swaps_bound: "The plan has the two things in the opposite order.",
    _swaps_whole: "The plan swaps the part and the whole.",
    _lists_another_kind: "The plan lists another kind of thing than the question asks for.",
    _asks_for_what_it_names: "The plan could only give back the label that it names.",
    _goes_back: "The plan goes back to something that the conversation has left.",
}
