"""From the text of a query across cases to its outcome."""

from collections.abc import Mapping

from skills.across.details import resolve
from skills.across.render import render
from skills.check import check
from skills.errors import QueryError, UnavailableError
from skills.evaluate import unknown_terms
from skills.lexicon import lacks
from skills.library import Library, Survey
from skills.outcome import Outcome
from skills.presets import preset_in
from skills.query import choose
from skills.render import reading
from skills.tree import PRECEDENCE, Call, Constant, Node
from skills.types import Names, Overview, Refusal, Standing, Truth

_ARITHMETIC = (*PRECEDENCE, "difference", "time_between")


def run_across(library: Library, text: str, earlier: Mapping[str, str] | None = None) -> Outcome:
    """Like `run_query`. A query about one case is asked of each: a yes or no lists the cases, and any other a table."""
    if found := preset_in(text):
        text = found[0].query(library.lexicon, found[1])
    if isinstance(query := choose(text, library.lexicon, earlier or {}), Outcome):
        return query
    if query.type in (Overview, Standing):
        raise QueryError(f"`{query}` describes one case. To measure every case, write each_case(duration(video)).")
    if is_about_each(query):
        query = check(f"{'cases' if query.type is Truth else 'each_case'}({query})", library.lexicon)
    try:
        require_known(library, query)
    except UnavailableError as error:
        return Outcome(str(error), "unavailable", query=str(query), reading=reading(query), table=[])
    return render(Survey(library, query))


def is_about_each(node: Node) -> bool:
    """Whether it has a value only within a case."""
    if isinstance(node, Constant):
        return isinstance(node.value, Names)
    if node.operator.surveys or node.type is Refusal:
        return False
    return node.operator.name not in _ARITHMETIC or any(map(is_about_each, node.children))


def require_known(library: Library, query: Node) -> None:
    """Raises UnavailableError if the query names what no case has."""
    if isinstance(query, Call) and query.type is Refusal:
        return
    if not library.members:
        raise UnavailableError("There are no cases yet. The sample is left out, as it is nobody's own operation.")
    if missing := list(dict.fromkeys(term for node in query.walk() for term in unknown_terms(node))):
        raise UnavailableError(f"The cases have no {lacks(missing)}, so I can neither confirm it nor rule it out.")
    resolve(library, query)
