"""The embedded model's two prompts, which it carries on as plain text.

One leads from a question to its query. The other leads back, and tells how likely a query makes the question.
"""

import re
from contextlib import suppress
from functools import cache
from itertools import pairwise

from agent.engines import prompt
from agent.engines.base import Candidate, Request
from agent.engines.embedded.grammar import grammar, heading
from perception.evidence import DETECTION, PHASE, SEGMENTATION, TRIPLET
from skills.check import check
from skills.constants import KINDS, spelling
from skills.errors import AmbiguousError, QueryError
from skills.evaluate import unknown_terms
from skills.lexicon import STEP, Lexicon, lexicon_for
from skills.phrasing import spoken
from skills.registry import operators
from skills.tree import Call, Constant, Node
from skills.types import Label, Labels, Refusal

_REMEMBERED_TURNS = 2
_TURN_LENGTH = 300
_OPEN_ENDED = 0.5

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
        PHASE: (
            "preparation calot_triangle_dissection clipping_cutting gallbladder_dissection gallbladder_packaging "
            "cleaning_coagulation gallbladder_retraction"
        ).split(),
    }
)


@cache
def examples() -> str:
    text = f"{_FORWARDS}\n\n{_shortened(prompt.labels(_IN_EXAMPLES))}\n\n"
    for example in prompt.examples():
        turns = (_turn(*turn, _IN_EXAMPLES, before) for (_, before), turn in pairwise([("", ""), *example]))
        text += f"Q:{'Follow-up:'.join(turns)}\n"
    return text


def additions(lexicon: Lexicon) -> str:
    """What the examples lack: more on actions, other packages' operators, and the case's labels if it has others."""
    added = dict.fromkeys((o.asked, o.example) for group in operators().values() for o in group if o.asked)
    shown = [*(_WITH_ACTIONS if TRIPLET in lexicon.labels else ()), *added]
    return "".join(f"Q:{_turn(*example, lexicon)}\n" for example in shown) + _labels(lexicon)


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
    pairs = (f"Query:{before_question(query)} {question}\n\n" for (question, query), *_ in prompt.examples()[14::2])
    return f"{_BACKWARDS}\n\n{_shortened(prompt.labels(_IN_EXAMPLES))}\n\n{''.join(pairs)}Query:"


def before_question(query: str) -> str:
    return f" {_spaced(query)}\nQuestion:"


def rules(request: Request) -> str:
    kinds = prompt.names(request.lexicon)
    names = (spelling(request.lexicon, term) for terms in kinds.values() for term in terms)
    unusual = tuple(name for name in names if not re.fullmatch(r"[a-z][a-z0-9_]*", name))
    earlier = _type(request.earlier.get("that", ""), request.lexicon)
    return grammar(earlier, tuple(name for name in kinds if name not in KINDS), unusual)


def candidate(request: Request, line: str, probability: float) -> Candidate:
    """Free text and any name are far easier to write than the one right label, so they count for less."""
    text = _query_in(line)
    with suppress(AmbiguousError):
        query = check(text, request.lexicon, request.earlier)
        if text.startswith("unavailable(") or any(map(unknown_terms, query.walk())):
            probability *= _OPEN_ENDED
    return Candidate(text, probability)


def is_in_text(line: str) -> bool:
    """Whether the model is wording what is unavailable, which any words do as well as any other."""
    return bool(re.search(r'unavailable\( "[^"]*$', line))


def is_sound(request: Request, line: str) -> bool:
    """The grammar knows the types of arguments, but not precedence, nor that a keyword may be given only once."""
    try:
        query = check(_query_in(line), request.lexicon, request.earlier)
    except AmbiguousError:
        return True
    except QueryError:
        return False
    return line.startswith(f"{heading(query.type)}:") and not any(_is_foregone(n, request) for n in query.walk())


def _query_in(line: str) -> str:
    return line.partition(": ")[2]


def _labels(lexicon: Lexicon) -> str:
    if PHASE in lexicon.labels:  # Shown steps with nearly their phases' names, the model mixes the two up.
        lexicon = lexicon_for({task: names for task, names in lexicon.labels.items() if task != STEP})
    known = {term.name for terms in prompt.names(_IN_EXAMPLES).values() for term in terms}
    kinds = list(prompt.names(lexicon).values())
    if all(term.name in known for terms in kinds for term in terms):
        return ""
    # A list breaks the pattern of the examples, so one more takes it up again.
    one = kinds[-1][len(kinds[-1]) // 3]
    again = _turn(f"When is the {spoken(one.name)} over?", f"end({spelling(lexicon, one)})", lexicon)
    return f"Labels of the next video:\n{_shortened(prompt.labels(lexicon))}\n\nQ:{again}\n"


def _is_foregone(node: Node, request: Request) -> bool:
    """Whether it comes out the same whatever the evidence, so that nobody would ask it."""
    if not isinstance(node, Call) or not node.children:
        return False
    name, first = node.operator.name, node.children[0]
    together = node.children if name == "&" else [first, *node.arguments.get("during", ())]
    phases = {
        str(n) for n in together if isinstance(n, Constant) and n.type is Label and n.value.terms[0].task == PHASE
    }
    return (
        len(phases) > 1
        or (name == "episodes" and isinstance(first, Constant) and first.type is Labels)
        or (name == "missing" and len(node.children) == 1 and str(first).startswith("which("))
        or (name == "percent" and request.is_still and "at" not in node.arguments)
    )


def _turn(question: str, query: str, lexicon: Lexicon, before: str = "") -> str:
    return f" {question}\nA: {heading(_type(query, lexicon, before) or Refusal)}: {_spaced(query)}\n"


def _type(query: str, lexicon: Lexicon, before: str = "") -> type | None:
    with suppress(QueryError, AmbiguousError):
        return check(query, lexicon, {"that": before}).type
    return None


def _spaced(query: str) -> str:
    """As the grammar has it."""
    return re.sub(r'("[^"]*")|([(\[=~])(?![)= ])', lambda found: found[1] or f"{found[2]} ", _shortened(query))


def _shortened(text: str) -> str:
    return re.sub(r"\w+", lambda word: _SHORT_NAMES.get(word[0], word[0]), text)
