"""Gives the real reason when an answer is unavailable because a pack's labels are for another procedure."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from perception.evidence import SEGMENTATION, Label
from skills.check import check
from skills.errors import AmbiguousError, QueryError
from skills.evaluate import unknown_terms
from skills.lexicon import Lexicon, lexicon_for
from skills.outcome import Outcome
from skills.render import reading
from skills.tree import Call, Constant, Node
from skills.types import Names, Place, Refusal, Series, Signal
from skills.view import CaseView


def lexicon_for_model(view: CaseView) -> Lexicon:
    """A model that was not shown a withheld label would reach for the nearest one, and answer another question.

    Imported labels are the case's own vocabulary, though, which another procedure's would only blur.
    """
    return view.lexicon if any(source.kind == "import" for source in view.timeline.sources) else _with_withheld(view)


def refusal(view: CaseView, text: str, earlier: Mapping[str, str]) -> Outcome | None:
    """The outcome of a query that names a withheld label. No other label may stand in for that one."""
    if not view.timeline.withheld:
        return None
    with suppress(QueryError, AmbiguousError):
        query = check(text, _with_withheld(view), earlier)
        if named := list(_withheld_in(view, query)):
            why = view.timeline.procedure.why_not(named)
            return Outcome(why, "unavailable", query=str(query), reading=reading(query))
    return None


def explained(view: CaseView, query: Node, outcome: Outcome) -> Outcome:
    """Adds the reason where a query found no label to look at, as `summary()` or a question about the phase may."""
    if (
        outcome.status != "unavailable"
        or view.used
        or str(query) in ("advice()", "other_cases()")
        or not (why := view.timeline.why_withheld)
    ):
        return outcome
    is_aside = query.type is Refusal or any(map(unknown_terms, query.walk()))
    return replace(outcome, text=f"{outcome.text} {why}" if is_aside else f"{why} {outcome.text}")


def _with_withheld(view: CaseView) -> Lexicon:
    labels, withheld = view.timeline.labels, view.timeline.withheld
    return lexicon_for({task: [*labels.get(task, []), *withheld.get(task, {})] for task in {**labels, **withheld}})


def _withheld_in(view: CaseView, node: Node) -> Iterator[Label]:
    if isinstance(node, Constant) and isinstance(node.value, Names):
        named = [view.timeline.withheld.get(t.task, {}).get(label) for t in node.value.terms for label in t.labels]
        yield from filter(None, named) if all(named) else ()
    elif isinstance(node, Call):
        has_mask = "instrument" in view.timeline.labels.get(SEGMENTATION, ())
        for parameter in node.operator.arguments:
            # One mask for all instruments tells when and where they are in view, but not which or how many.
            mask_will_do = has_mask and (parameter.type is Signal or node.type in (Series, Place))
            for child in node.arguments.get(parameter.name, ()):
                if not (mask_will_do and str(child) == "instruments"):
                    yield from _withheld_in(view, child)
