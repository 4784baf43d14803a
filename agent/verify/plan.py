"""Holds a plan to its question."""

import re
from collections.abc import Sequence

from agent import notation
from agent.engines.base import Call, Request
from agent.mentions import Reading
from agent.verify.logic import AT_ONCE
from agent.verify.objection import Objection, arguments_of, lacks, quoted
from agent.verify.wording import misfit
from perception.evidence import DETECTION, PHASE, SEGMENTATION
from skills.observation import Observation

_ABOUT_NOW = ("stage", "current_state", "recent_context")


def check_plan(request: Request, calls: Sequence[Call]) -> Objection | None:
    """For a plan in the question's own words: it must account for everything that the question names."""
    reading = request.reading
    if things := _counted_over_time(reading):
        text = (
            f"The evidence cannot tell {things} apart over time, so it has no count of them. "
            "Ask how many times something happened, or how many instruments are in view at a moment."
        )
        return Objection("The question counts things over time.", Observation(text, status="unavailable"))
    if calls[-1].skill == "decline":
        named = reading.of("label") and not reading.of("unknown", "missing")
        return (
            Objection("The question is about labels that the evidence has.") if named and _is_factual(calls) else None
        )
    used = set(arguments_of(calls))
    if lacking := [m.text for m in reading.of("missing", "unknown") if m.text in used or not m.is_aside]:
        return lacks(reading.lexicon, lacking)
    unused = [mention.text for mention in reading.to_account_for if mention.text not in used]
    if calls[-1].skill not in _ABOUT_NOW:
        unused += [mention.text for mention in reading.mentions if mention.is_now and mention.text not in used]
    if reading.of("negation") and not any(map(_negates, calls)):
        unused.append(reading.of("negation")[0].text)
    if reading.of("nearness") and not any(call.arguments.get("what") == "near" for call in calls):
        unused.append(reading.of("nearness")[0].text)
    if unused:
        return Objection(f"The plan leaves out {quoted(unused)}.")
    if reason := misfit(request, notation.render(calls)):
        return Objection(reason)
    if any(_has_two_phases(reading, call) for call in calls if call.skill == "measure"):
        return Objection("The plan looks for two phases at once.")
    if len({repr(call) for call in calls}) < len(calls):
        return Objection("The plan compares a thing with itself.")
    return None


def passed_over(reading: Reading) -> list[str]:
    """What an answer must say about the words that its plan was allowed to leave out."""
    words = [mention.text for mention in reading.of("missing", "unknown")]
    return [f"The evidence has no label for {quoted(words)}, so this answer says nothing about that."] if words else []


def _counted_over_time(reading: Reading) -> str | None:
    """Things can be counted in one frame. Over time, a second clip or hook looks like the first."""
    question = reading.question.lower()
    if reading.is_still or reading.of("time") or re.search(f"{AT_ONCE}|when\\b", question):
        return None
    things = ["clips", *(m.text for m in reading.of("label") if m.names(DETECTION, SEGMENTATION))]
    asks = r"how many {}(?: (?:are|were|did|do|can|have|had|in|go|went)\b|\W*$)"
    return next((thing for thing in things if re.search(asks.format(re.escape(thing)), question)), None)


def _negates(call: Call) -> bool:
    return bool(call.arguments.get("without")) or call.arguments.get("what") == "never"


def _has_two_phases(reading: Reading, call: Call) -> bool:
    used = {*call.arguments.get("of", ()), call.arguments.get("during")}
    return sum(m.text in used and [term.task for term in m.terms] == [PHASE] for m in reading.of("label")) > 1


def _is_factual(calls: Sequence[Call]) -> bool:
    return calls[-1].arguments["what"] == "not_in_video"
