"""The figures of a report or a comparison. Each is a query, so it is stated only where an answer would be."""

from pydantic import BaseModel, Field

from memory_store.store import Store
from skills.constants import label as named
from skills.evaluate import Evaluation
from skills.lexicon import Term
from skills.provider import StoredEvidence
from skills.registry import operators
from skills.render import render
from skills.tree import Call
from skills.view import CaseView


class Figure(BaseModel):
    value: bool | float | None = Field(description="Null if the evidence leaves it too open to state.")
    bounds: tuple[float, float] | None


class Figures:
    """Of one case as it stands. Nothing is analysed for them."""

    def __init__(self, store: Store, case_id: str) -> None:
        self._view = CaseView(StoredEvidence(store, case_id))

    def of(self, operator: str, task: str, label: str) -> Figure:
        """The answer to `operator(label)`. The query is built as a tree, since a label's name can be any text."""
        what = named(self._view.lexicon, Term(label, task, (label,)))
        outcome = render(Evaluation(self._view, Call(operators()[operator][0], {"what": (what,)})))
        return Figure.model_validate(outcome, from_attributes=True)
