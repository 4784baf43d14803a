"""The embedded model's two prompts, which it carries on as plain text.

One leads from a question to its query. The other leads back, and tells how likely a query makes the question.
"""

import re
from functools import cache
from itertools import pairwise

from agent.engines import prompt
from agent.engines.base import Request
from agent.engines.embedded.grammar import heading
from agent.engines.embedded.lines import type_of
from perception.evidence import DETECTION, PHASE, SEGMENTATION, TRIPLET
from skills.constants import spelling
from skills.lexicon import CRITERIA, CVS, STEP, Lexicon, lexicon_for
from skills.phrasing import spoken
from skills.registry import operators
from skills.types import Refusal

_REMEMBERED_TURNS = 2
_TURN_LENGTH = 300

_FORWARDS = (
    "Each question about a surgical video is translated into the type of its answer and one query, which keeps every "
    "detail of the question. Only the labels' presence over time is recorded, so anything else is unavailable."
)
_BACKWARDS = "Each query over a surgical video is followed by the question that a user asked, in their own words."

_SHORT_NAMES = {
    "calot_triangle_dissection": "calot",
    "gallbladder_packaging": "packaging",
    "gallbladder_retraction": "extraction",
}
"""Synonyms from the vocabulary that take fewer tokens, and that the model tells apart better."""

_WITH_ACTIONS = (
    ("When does the hook last dissect the cystic artery?", "end(action(hook, dissect, cystic_artery))"),
    ("Did they ever retract the liver with the grasper?", "seen(action(grasper, retract, liver))"),
    ("What did the scissors cut?", "target_of(scissors, cut)"),
    ("How long is the Calot dissection?", "duration(calot)"),
)
"""Only for a case that has actions. In any other, they would draw questions about phases away to nothing."""

_IN_EXAMPLES = Lexicon(
    {
        DETECTION: "grasper bipolar hook scissors clipper irrigator specimen_bag".split(),
        SEGMENTATION: (
            "liver gallbladder fat abdominal_wall gastrointestinal_tract cystic_duct cystic_artery cystic_plate "
            "hepatocystic_triangle"
        ).split(),
        "event": "clipping cutting coagulation suction_irrigation".split(),
        CVS: CRITERIA,
        PHASE: (
            "preparation calot_triangle_dissection clipping_cutting gallbladder_dissection gallbladder_packaging "
            "cleaning_coagulation gallbladder_retraction"
        ).split(),
    }
)


@cache
def examples() -> str:
    return f"{_FORWARDS}\n\n{_shortened(prompt.labels(_IN_EXAMPLES))}\n\n{''.join(map(written, prompt.examples()))}"


def written(example: prompt.Example) -> str:
    pairs = pairwise([("", ""), *example])
    turns = (_turn(question, query, _IN_EXAMPLES, before) for (_, before), (question, query) in pairs)
    return f"Q:{'Follow-up:'.join(turns)}\n"


def additions(lexicon: Lexicon) -> str:
    """What the examples lack: more on actions, other packages' operators, and the case's labels if it has others."""
    added = dict.fromkeys((o.asked, o.example) for group in operators().values() for o in group if o.asked)
    shown = [*(_WITH_ACTIONS if TRIPLET in lexicon.labels else ()), *added]
    return "".join(f"Q:{_turn(question, query, lexicon)}\n" for question, query in shown) + _labels(lexicon)


def conversation(request: Request) -> str:
    text = "Q:"
    for turn in request.history[-_REMEMBERED_TURNS:]:
        question = turn.question[:_TURN_LENGTH]
        if turn.query and len(turn.query) <= _TURN_LENGTH:
            text += f"{_turn(question, turn.query, request.lexicon)}Follow-up:"
        else:  # It was unclear, so the next question may well be its second half.
            text += f" {question}"
    return f"{text} {request.question}\nA:"


@cache
def examples_backwards() -> str:
    """Half of the examples will do to show how people ask."""
    shown = ((_shortened(query), question) for (question, query), *_ in prompt.examples()[14::2])
    pairs = (f"Query:{before_question(query)} {question}\n\n" for query, question in shown)
    return f"{_BACKWARDS}\n\n{_shortened(prompt.labels(_IN_EXAMPLES))}\n\n{''.join(pairs)}Query:"


def before_question(query: str) -> str:
    """Labels keep their own names here. Under a synonym, a query would lose to any rival that shares a word."""
    return f" {_spaced(query)}\nQuestion:"


def other_labels(lexicon: Lexicon) -> str:
    """All of its labels, unless the examples have shown each of them."""
    lexicon, known = _without_steps(lexicon), {t.name for terms in prompt.names(_IN_EXAMPLES).values() for t in terms}
    if all(term.name in known for terms in prompt.names(lexicon).values() for term in terms):
        return ""
    return _shortened(prompt.labels(lexicon, known))


def _without_steps(lexicon: Lexicon) -> Lexicon:
    """Shown steps with nearly their phases' names, the model mixes the two up."""
    if PHASE not in lexicon.labels:
        return lexicon
    return lexicon_for({task: names for task, names in lexicon.labels.items() if task != STEP})


def _labels(lexicon: Lexicon) -> str:
    if not (listed := other_labels(lexicon)):
        return ""
    # A list breaks the pattern of the examples, so one more takes it up again.
    lexicon = _without_steps(lexicon)
    *_, last = prompt.names(lexicon).values()
    one = last[len(last) // 3]
    again = _turn(f"When is the {spoken(one.name)} over?", f"end({spelling(lexicon, one)})", lexicon)
    return f"Next video:\n{listed}\n\nQ:{again}\n"


def _turn(question: str, query: str, lexicon: Lexicon, before: str = "") -> str:
    return f" {question}\nA: {heading(type_of(query, lexicon, before) or Refusal)}: {_spaced(_shortened(query))}\n"


def _spaced(query: str) -> str:
    """As the grammar has it."""
    return re.sub(r'("[^"]*")|([(\[=~])(?![)= ])', lambda found: found[1] or f"{found[2]} ", query)


def _shortened(text: str) -> str:
    return re.sub(r"\w+", lambda word: _SHORT_NAMES.get(word[0], word[0]), text)
