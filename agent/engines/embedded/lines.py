"""The lines that the model writes, such as `bool: seen( hook)`: which it may write, and which count as readings."""

import re
from contextlib import suppress

from agent.engines import prompt
from agent.engines.base import Candidate, Request
from agent.engines.embedded.grammar import grammar, heading
from perception.evidence import PHASE, TRIPLET
from skills.across.query import is_about_each
from skills.check import check
from skills.constants import KINDS, spelling
from skills.errors import AmbiguousError, QueryError
from skills.evaluate import unknown_terms
from skills.lexicon import Lexicon
from skills.tree import Call, Constant, Node
from skills.types import Label, Labels

_OPEN_ENDED, _CUT_SHORT = 0.5, 0.25


def rules(request: Request) -> str:
    kinds = prompt.names(request.lexicon)
    names = (spelling(request.lexicon, term) for terms in kinds.values() for term in terms)
    unusual = tuple(name for name in names if not re.fullmatch(r"[a-z][a-z0-9_]*", name))
    earlier = type_of(request.earlier.get("that", ""), request.lexicon)
    return grammar(earlier, tuple(name for name in kinds if name not in KINDS), unusual, request.details is not None)


def candidate(request: Request, line: str, probability: float) -> Candidate:
    """Free text and any name are far easier to write than the one right label, so they count for less."""
    text = _query_in(line)
    with suppress(AmbiguousError):
        query = check(text, request.lexicon, request.earlier)
        if text.startswith("unavailable(") or any(map(unknown_terms, query.walk())):
            probability *= _OPEN_ENDED
        elif any(map(_is_bare_action, query.walk())):
            probability *= _CUT_SHORT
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
    if _query_in(line) == "that" or any(_is_foregone(node, request) for node in query.walk()):
        return False
    if request.details is not None and is_about_each(query):
        return False
    return line.startswith(f"{heading(query.type)}:")


def type_of(query: str, lexicon: Lexicon, before: str = "") -> type | None:
    with suppress(QueryError, AmbiguousError):
        return check(query, lexicon, {"that": before}).type
    return None


def _query_in(line: str) -> str:
    return line.partition(": ")[2]


def _is_bare_action(node: Node) -> bool:
    """A verb outside `action(...)`, such as `clip`, is more often the start of a longer name than an action."""
    return isinstance(node, Constant) and node.type is Label and node.value.terms[0].task == TRIPLET


def _is_phase(node: Node) -> bool:
    """Whether it picks one of the phases, or an end of that one."""
    while isinstance(node, Call) and node.operator.name in ("start", "end", "longest", "shortest"):
        node = node.children[0]
    return isinstance(node, Constant) and isinstance(node.value, Labels) and node.value.terms[0].task == PHASE


def _is_foregone(node: Node, request: Request) -> bool:
    """Whether it comes out the same whatever the evidence, so that nobody would ask it."""
    if not isinstance(node, Call) or not node.children:
        return False
    name, first = node.operator.name, node.children[0]
    if name in ("<", ">", "<=", ">=", "==", "-", "difference") and str(first) == str(node.children[1]):
        return True
    together = node.children if name == "&" else [first, *node.arguments.get("during", ())]
    phases = {
        str(n) for n in together if isinstance(n, Constant) and n.type is Label and n.value.terms[0].task == PHASE
    }
    return (
        len(phases) > 1
        or (name == "episodes" and isinstance(first, Constant) and first.type is Labels)
        or (name == "phase_at" and _is_phase(first))
        or (name == "missing" and len(node.children) == 1 and str(first).startswith("which("))
        or (name == "percent" and request.is_still and "at" not in node.arguments)
    )
