"""For a question across cases, the prompt goes on from the examples about one case, which it has read already."""

from collections.abc import Mapping, Sequence
from functools import cache

from agent.engines import prompt
from agent.engines.base import Request
from agent.engines.embedded import script
from skills.lexicon import Lexicon

_LEAD = "From here on, each question is about a whole library of such videos, which are called cases."
_IN_EXAMPLES: Mapping[str, Sequence[str | float]] = {
    "surgeon": ["Fellow", "Resident"],
    "date": ["2021-05-04", "2022-11-30"],
    "grade": [1, 4],
    "site": ["East", "West"],
    "tags": ["elective"],
}


@cache
def examples() -> str:
    shown = "".join(map(script.written, prompt.examples("examples_across")))
    return f"{_LEAD}\n{prompt.details(_IN_EXAMPLES)}\n\n{shown}"


def additions(lexicon: Lexicon) -> str:
    """The library's labels, if the examples lack some."""
    return f"Labels of the next library:\n{listed}\n\n" if (listed := script.other_labels(lexicon)) else ""


def conversation(request: Request) -> str:
    """Details are people's names, so they stay out of what is kept on disk. An example takes the pattern up again."""
    again = script.written([("Which cases used the hook?", "cases(seen(hook))")])
    return f"Next library.\n{prompt.details(request.details or {})}\n\n{again}{script.conversation(request)}"
