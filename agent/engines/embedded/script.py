"""The embedded model's two prompts, which it carries on as plain text.

One leads from a question to its query. The other leads back, and tells how likely a query makes the question.
"""

import re
from contextlib import suppress
from functools import cache
from itertools import pairwise

from agent.engines import prompt
from agent.engines.base import Request
from agent.engines.embedded.grammar import grammar, heading
from perception.evidence import DETECTION, PHASE, SEGMENTATION
from skills.check import check
from skills.constants import KINDS, spelling
from skills.errors import AmbiguousError, QueryError
from skills.lexicon import STEP, Lexicon, lexicon_for
from skills.phrasing import spoken
from skills.tree import Call, Constant, Node
from skills.types import Label, Labels, Refusal

_REMEMBERED_TURNS = 2
_TURN_LENGTH = 300

_FORWARDS = (
    "Each question about a surgical video is translated into the type of its answer and one query, which keeps every "
    "detail of the question. Only the labels' presence over time is recorded, so anything else is unavailable."
)
_BACKWARDS = "Each query over a surgical video is followed by the question that a user asked, in their own words."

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
    text = f"{_FORWARDS}\n\n{prompt.labels(_IN_EXAMPLES)}\n\n"
    for example in prompt.examples():
        turns = (_turn(*turn, _IN_EXAMPLES, before) for (_, before), turn in pairwise([("", ""), *example]))
        text += f"Q:{'Follow-up:'.join(turns)}\n"
    return text


def labels(lexicon: Lexicon) -> str:
    """Nothing, for a case that has only the examples' labels."""
    if PHASE in lexicon.labels:  # Shown steps with nearly their phases' names, the model mixes the two up.
        lexicon = lexicon_for({task: names for task, names in lexicon.labels.items() if task != STEP})
    known = {term.name for terms in prompt.names(_IN_EXAMPLES).values() for term in terms}
    kinds = list(prompt.names(lexicon).values())
    if all(term.name in known for terms in kinds for term in terms):
        return ""
    # A list breaks the pattern of the examples, so two more take it up again.
    one, other = kinds[-1][len(kinds[-1]) // 2], kinds[-1][len(kinds[-1]) // 3]
    again = (
        _turn(f"Does the {spoken(one.name)} appear?", f"seen({spelling(lexicon, one)})", lexicon),
        _turn(f"When is the {spoken(other.name)} over?", f"end({spelling(lexicon, other)})", lexicon),
    )
    return f"The next video has these labels.\n{prompt.labels(lexicon)}\n\n" + "".join(f"Q:{text}\n" for text in again)


def conversation(request: Request) -> str:
    turns = [(turn.question[:_TURN_LENGTH], turn.query) for turn in request.history[-_REMEMBERED_TURNS:]]
    earlier = [
        _turn(question, query, request.lexicon) for question, query in turns if query and len(query) <= _TURN_LENGTH
    ]
    return "Q:" + "Follow-up:".join([*earlier, f" {request.question}\nA:"])


@cache
def examples_backwards() -> str:
    """Half of the examples will do to show how people ask."""
    pairs = (f"Query:{before_question(query)} {question}\n\n" for (question, query), *_ in prompt.examples()[14::2])
    return f"{_BACKWARDS}\n\n{prompt.labels(_IN_EXAMPLES)}\n\n{''.join(pairs)}Query:"


def before_question(query: str) -> str:
    return f" {_spaced(query)}\nQuestion:"


def rules(request: Request) -> str:
    kinds = prompt.names(request.lexicon)
    names = (spelling(request.lexicon, term) for terms in kinds.values() for term in terms)
    unusual = tuple(name for name in names if not re.fullmatch(r"[a-z][a-z0-9_]*", name))
    earlier = _type(request.earlier.get("that", ""), request.lexicon)
    return grammar(earlier, tuple(name for name in kinds if name not in KINDS), unusual)


def query_in(line: str) -> str:
    return line.partition(": ")[2]


def is_in_text(line: str) -> bool:
    """Whether the model is wording what is unavailable, which any words do as well as any other."""
    return bool(re.search(r'unavailable\( "[^"]*$', line))


def is_sound(request: Request, line: str) -> bool:
    """The grammar knows the types of arguments, but not precedence, nor that a keyword may be given only once."""
    try:
        query = check(query_in(line), request.lexicon, request.earlier)
    except AmbiguousError:
        return True
    except QueryError:
        return False
    return line.startswith(f"{heading(query.type)}:") and not any(map(_is_foregone, query.walk()))


def _is_foregone(node: Node) -> bool:
    """Whether it comes out the same in every case, so that nobody would ask it: two phases never overlap."""
    if not isinstance(node, Call):
        return False
    together = node.children if node.operator.name == "&" else [*node.children[:1], *node.arguments.get("during", ())]
    phases = [n for n in together if isinstance(n, Constant) and n.type is Label and n.value.terms[0].task == PHASE]
    counts_a_kind = (
        node.operator.name == "episodes" and isinstance(together[0], Constant) and together[0].type is Labels
    )
    return counts_a_kind or len(set(map(str, phases))) > 1


def _turn(question: str, query: str, lexicon: Lexicon, before: str = "") -> str:
    return f" {question}\nA: {heading(_type(query, lexicon, before) or Refusal)}: {_spaced(query)}\n"


def _type(query: str, lexicon: Lexicon, before: str = "") -> type | None:
    with suppress(QueryError, AmbiguousError):
        return check(query, lexicon, {"that": before}).type
    return None


def _spaced(query: str) -> str:
    """As the grammar has it."""
    return re.sub(r'("[^"]*")|([(\[=~])(?![)= ])', lambda found: found[1] or f"{found[2]} ", query)
