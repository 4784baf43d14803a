"""From the text of a query to its outcome: check, evaluate, render."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from skills import critical_view, withheld
from skills.check import check
from skills.errors import AmbiguousError
from skills.evaluate import Evaluation
from skills.lexicon import Lexicon
from skills.outcome import Choice, Outcome
from skills.presets import preset_in
from skills.render import reading, render
from skills.tree import Call, Node
from skills.view import CaseView

_MAX_CHOICES = 6


def run_query(view: CaseView, text: str, earlier: Mapping[str, str] | None = None) -> Outcome:
    """Raises QueryError for text that is no query. `earlier` has the queries that names such as `that` stand for."""
    if found := preset_in(text):
        preset, arguments = found
        outcome = run_query(view, preset.query(view.lexicon, arguments))
        return replace(outcome, value=[outcome.value]) if preset.lists and isinstance(outcome.value, str) else outcome
    if refusal := withheld.refusal(view, text, earlier or {}):
        return refusal
    if isinstance(query := choose(text, view.lexicon, earlier or {}), Outcome):
        return query
    if any(isinstance(node, Call) and node.operator.is_across for node in query.walk()):
        return run_query(view, "other_cases()")
    evaluation = Evaluation(view, query)
    return withheld.explained(view, evaluation.query, critical_view.itemised(evaluation, render(evaluation)))


def choose(text: str, lexicon: Lexicon, earlier: Mapping[str, str]) -> Node | Outcome:
    """The checked query, or else a question back about what its names mean."""
    queries = list(islice(_readings(text, lexicon, earlier), _MAX_CHOICES))
    if len(queries) != 1 or queries[0][1]:
        return Outcome.asking([Choice(reading(query), str(query)) for query, _ in queries])
    return queries[0][0]


def _readings(
    text: str, lexicon: Lexicon, meanings: Mapping[str, str], guessed: bool = False
) -> Iterator[tuple[Node, bool]]:
    """The query, or one for each label that an ambiguous name may stand for, and whether that is a guess."""
    try:
        yield check(text, lexicon, meanings), guessed
    except AmbiguousError as error:
        for option in error.options if error.name not in meanings else ():
            yield from _readings(text, lexicon, {**meanings, error.name: option}, True)
