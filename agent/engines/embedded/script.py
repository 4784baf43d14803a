"""The embedded model's prompt: worked examples, the case's labels, and the conversation, which it carries on."""

from contextlib import suppress

from agent.engines import prompt
from agent.engines.base import Request
from agent.engines.embedded.grammar import grammar, heading
from skills.check import check
from skills.constants import KINDS, kind
from skills.errors import AmbiguousError, QueryError
from skills.lexicon import Lexicon

_REMEMBERED_TURNS = 2
_TURN_LENGTH = 300

_OPENING = """\
Each question about a surgical video is translated into the type of its answer and one query. A query keeps every \
detail of the question. Only the labels' presence over time is recorded, so anything else is unavailable.

# Video 1
instruments: curette, drill, needle_driver (needle holder), retractor, scalpel, stapler
phases: exposure, tumour_excision, anastomosis, suturing, closure

"""


def examples() -> str:
    return _OPENING + "\n\n".join(prompt.examples()) + "\n\n"


def labels(lexicon: Lexicon) -> str:
    return f"# Video 2\n{prompt.labels(lexicon)}\n\nQ:"


def conversation(request: Request) -> str:
    turns = [
        f" {turn.question[:_TURN_LENGTH]}\nA: {heading(found)}: {turn.query}\nQ:"
        for turn in request.history[-_REMEMBERED_TURNS:]
        if turn.query and (found := _type(turn.query[:_TURN_LENGTH], request.lexicon))
    ]
    return f"{''.join(turns)} {request.question}\nA:"


def rules(request: Request) -> str:
    kinds = (kind(request.lexicon, task).text for task in request.lexicon.tasks)
    own = tuple(name for name in kinds if name not in KINDS)
    return grammar(_type(request.earlier.get("that", ""), request.lexicon), own)


def query_in(line: str) -> str:
    return line.partition(": ")[2]


def is_sound(request: Request, line: str) -> bool:
    """The grammar knows the types of arguments, but not precedence, nor that a keyword may be given only once."""
    try:
        return heading(check(query_in(line), request.lexicon, request.earlier).type) == line.partition(":")[0]
    except AmbiguousError:
        return True
    except QueryError:
        return False


def _type(query: str, lexicon: Lexicon) -> type | None:
    with suppress(QueryError, AmbiguousError):
        return check(query, lexicon).type
    return None
