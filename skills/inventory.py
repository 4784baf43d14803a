"""Which labels of a kind are present in a selection: the ground that several skills share."""

from dataclasses import dataclass
from itertools import islice

from perception.evidence import PHASE, Interval
from perception.spans import Spans
from skills.caveats import caveats, require_coverage
from skills.lexicon import Term
from skills.observation import MAX_CITATIONS, Observation, UnavailableError, Unit, Value
from skills.phrasing import listed, names, sentence
from skills.query import Query, select
from skills.selection import Selection, title
from skills.view import CaseView


@dataclass(frozen=True)
class Inventory:
    kind: Term
    selection: Selection
    found: dict[str, Spans]
    """Where each label is present, in order of first appearance."""
    where: str

    def observation(
        self, text: str, value: Value, unit: Unit | None = None, cite: list[str] | None = None
    ) -> Observation:
        citations: list[Interval] = []
        labels = list(self.found) if cite is None else cite
        for label in labels[:MAX_CITATIONS]:
            lane = self.selection.view.timeline.lane(self.kind.task, label)
            share = Spans(islice(self.found[label], max(1, MAX_CITATIONS // len(labels) - 1)))
            citations += self.selection.cite([lane], share)
        citations = sorted(dict.fromkeys(citations), key=lambda interval: interval.start)[:MAX_CITATIONS]
        return Observation(sentence(text), value, unit, citations=citations, caveats=caveats(self.selection, citations))


def take_inventory(base: Selection, kind: Term) -> Inventory:
    if not kind.labels:
        raise UnavailableError(f"The evidence for this case has no {kind.name}s.")
    selection = base.having([kind])
    given = {label for term in base.terms if term.task == kind.task and not term.is_kind for label in term.labels}
    spans = {lane.label: lane.present & base.present for lane in base.view.lanes(kind) if lane.label not in given}
    found = dict(sorted(((label, at) for label, at in spans.items() if at), key=lambda item: item[1].start))
    if not found:
        require_coverage(selection)
    link = "during" if all(term.task == PHASE for term in base.terms) else "with"
    company = f" {link} {listed([title(term) for term in base.terms])}" if base.terms else ""
    return Inventory(kind, selection, found, company + base.where)


def never_seen(view: CaseView, query: Query, kind: Term) -> Observation | None:
    """Where a list of instruments is asked for `without` instruments: the ones that are confirmed absent throughout."""
    if (
        not query.without
        or not (found := view.lexicon.match(query.without)).is_kind
        or found.terms[0].task != kind.task
    ):
        return None
    base = select(view, query.model_copy(update={"without": None}))
    inventory = take_inventory(base, kind)
    unseen = [lane for lane in view.lanes(kind) if not lane.present & base.present]
    for lane in unseen:
        require_coverage(base.having([Term(lane.label, kind.task, (lane.label,))]))
    labels = [lane.label for lane in unseen]
    return inventory.observation(f"{kind.name}s never seen{inventory.where}: {names(labels) or 'none'}", labels)
