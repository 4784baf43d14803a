"""Plans that have the right pieces in the wrong places."""

import re

from agent import notation
from agent.engines.base import Request
from agent.mentions import Mention, Reading
from agent.verify.cues import END, FIRST, LAST, START, cue
from agent.verify.objection import arguments_of
from perception.evidence import DETECTION, EVENT, PHASE, SEGMENTATION, TRIPLET

_SEVERAL = r"both|two|them|those|either|which|compar|differ|than|back|again"
_PARTS = r"parts?\b|section|segment|chapter|block"
_WHOLE = (
    r"(?:percent\w*|%|share|fraction|proportion|how much) of(?: all)?(?: the total)?"
    r"|^(?:out )?of(?: all)?(?: the)?(?: total)? (?:time|seconds|minutes)(?: that| when| with)?"
)
_LISTS = {
    function: task
    for task, functions in {
        DETECTION: ("instruments", "tools_that"),
        SEGMENTATION: ("anatomy", "targets"),
        TRIPLET: ("verbs", "actions"),
        EVENT: ("events", "global_events"),
        PHASE: ("phase", "phases", "step", "steps"),
    }.items()
    for function in functions
}


def slip(request: Request, plan: str) -> str | None:
    """What is wrong with a plan, or with any plan that starts so."""
    return next((reason for has_slipped, reason in _SLIPS.items() if has_slipped(request, plan)), None)


def _swaps_edges(request: Request, plan: str) -> bool:
    if not (found := re.match(r"(?:time: |label: \w+\(at=)(first|last)\(", plan)):
        return False
    question = request.reading.question.lower()
    for mention in request.reading.of("time", "label"):  # "In the last minute" asks for no end.
        question = question.replace(mention.text, "|")
    first, last, start, end = (bool(cue(each).search(question)) for each in (FIRST, LAST, START, END))
    if last and start and not (first or end):
        return True  # It is the last episode's start.
    return (first or start) != (last or end) and found[1] != ("first" if first or start else "last")


def _swaps_operands(request: Request, plan: str) -> bool:
    if re.match(r'yes or no: (?:more|less|at_least|at_most)\("', plan):  # A limit comes second.
        return True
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
    reading = request.reading
    for mention in reading.of("label"):
        name, circles = re.escape(notation.quote(mention.text)), []
        if len(mention.terms) == 1:
            circles += [
                rf"label: \w+most\({name}(?:\)|, \w)",
                rf"yes or no: exists\((?:{name}, )?at=(?:first|last)\({name}",
            ]
        if mention.names(PHASE):
            circles.append(rf"label: phase\({name}" if len(mention.terms) == 1 else rf"label: phase\(at=\w+\({name}")
        if mention.names(DETECTION) and _is_an_actor(reading, mention):
            circles.append(rf"label: tools_that\(.*{name}")
        if any(re.match(circle, plan) for circle in circles):
            return True
    return False


def _is_an_actor(reading: Reading, instrument: Mention) -> bool:
    """A specimen bag is an instrument that is only ever acted on. Several instruments are the options of an answer."""
    if len(instrument.terms) > 1:
        return True
    return any(label.startswith(f"{instrument.terms[0].name},") for label in reading.lexicon.labels.get(TRIPLET, ()))


def _swaps_whole(request: Request, plan: str) -> bool:
    """In "what share of A is in B" and "of all the time that A is there, ...", the whole is A."""
    part = re.match(r'percent: share\("([^"]+)", (?:during=)?"', plan)
    return _is_asked_after(request, rf"(?:{_WHOLE})(?: the)?", part)


def _is_asked_after(request: Request, words: str, argument: re.Match[str] | None) -> bool:
    """Whether the question has these words just before an argument that the plan quotes."""
    return bool(argument and re.search(f"(?:{words}) {re.escape(argument[1])}", request.reading.question.lower()))


def _lists_another_kind(request: Request, plan: str) -> bool:
    """Neither "which tools retract the liver?" nor "hook or scissors?" is answered by a list of targets."""
    found = re.match(r"label: (\w+)\(", plan)
    if not found or found[1] not in _LISTS:
        return False
    reading = request.reading
    task = reading.kind_asked_for or (reading.alternatives and not reading.of("kind") and reading.alternatives.task)
    return task in _LISTS.values() and task != _LISTS[found[1]]


def _seeks_a_moment_in_a_still(request: Request, plan: str) -> bool:
    return request.reading.is_still and bool(re.search(r"at=(?:first|last)", plan))


def _invents_a_subject(request: Request, plan: str) -> bool:
    """ "How many surgeons?" names nothing that the evidence has, so a count of anything else is no answer."""
    reading = request.reading
    if request.history or reading.of("label", "kind") or cue(_PARTS).search(reading.question):
        return False
    return bool(re.match(r'(?:yes or no|count): .*\("(?:phase|step|instrument|event|action|structure)"', plan))


def _compares_unlike_amounts(request: Request, plan: str) -> bool:
    is_no_share = r'\((?!share|area)\w+\(.*\), "(?:half|most)"'
    is_no_time = r'\((?:share|area|episodes|count\w*)\([^()]*\), "[^"]*(?:sec|min|hour)'
    return bool(re.search(f"{is_no_share}|{is_no_time}", plan))


def _takes_a_limit_for_a_time(request: Request, plan: str) -> bool:
    """ "At least 10 minutes" is a length to compare with, and no place in the recording."""
    return _is_asked_after(request, "at least|at most|(?:more|less|longer) than", re.search(r'at="([^"]+)"', plan))


def _dodges_a_choice(request: Request, plan: str) -> bool:
    """ "Was it used more in A or B?" asks which."""
    question = request.reading.question.lower()
    is_choice = any(" or " in mention.text for mention in request.reading.of("label")) and " than " not in question
    dodges = re.match(r"(?!label|refusal)[\w ]+:|label: (?!phase|step|\w+(?:est|most)|most_)\w+\(", plan)
    return bool(is_choice and dodges and cue(r"(?:more|longer|less|shorter)\b").search(question))


def _orders_nothing(request: Request, plan: str) -> bool:
    return bool(re.match(r"yes or no: (?:earlier|later)\(.*\b(?:first|last)\((?:after|before|during)", plan))


def _checks_against_no_result(request: Request, plan: str) -> bool:
    return bool(re.search(r'\bsame\("[^"]*", "', plan))


def _takes_a_moment_for_a_span(request: Request, plan: str) -> bool:
    """ "During suturing" is all of it, and not its first moment."""
    edge = re.search(r'at=(?:first|last)\("([^"]+)"', plan)
    return _is_asked_after(request, r"\b(?:during|throughout)(?: the)?", edge)


def _goes_back(request: Request, plan: str) -> bool:
    """After "the grasper?" and "and the hook?", "it" is the hook."""
    question = request.reading.question
    if len(request.history) < 2 or cue(_SEVERAL).search(question):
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
    _seeks_a_moment_in_a_still: "A picture has only one moment.",
    _invents_a_subject: "The plan is about a kind of thing that the question does not name.",
    _compares_unlike_amounts: "The plan compares two different kinds of amount.",
    _takes_a_limit_for_a_time: "The plan looks at a time, where the question gives a limit.",
    _dodges_a_choice: "The plan picks none of the options that the question offers.",
    _orders_nothing: "The plan puts two moments in order, and one of them is of no label.",
    _checks_against_no_result: "The plan checks a label against another, where it needs a result.",
    _takes_a_moment_for_a_span: "The plan looks at one moment, where the question asks about a span.",
    _goes_back: "The plan goes back to something that the conversation has left.",
}
