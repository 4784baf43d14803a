"""Where in time something holds, where it does not, and where nobody knows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import islice
from operator import and_

from memory_store.timeline import Lane
from perception.evidence import DETECTION, PHASE, SEGMENTATION, TRIPLET, Interval
from perception.spans import Spans
from skills.lexicon import Term
from skills.observation import MAX_CITATIONS
from skills.phrasing import listed, spoken
from skills.view import INSTANT, CaseView


@dataclass(frozen=True)
class Selection:
    """Time in `scope` is `present`, `absent`, or unknown if it is in neither."""

    view: CaseView
    scope: Spans
    present: Spans
    absent: Spans
    where: str = ""
    """The scope in words, such as " during preparation"."""
    context: Sequence[Term] = field(default_factory=tuple)
    """The labels that set the scope."""
    terms: Sequence[Term] = field(default_factory=tuple)
    without: Term | None = None
    is_episode: bool = False
    """`present` has been narrowed to the one episode that `where` names."""

    @property
    def is_moment(self) -> bool:
        return bool(self.scope) and (self.scope.duration < 2 * INSTANT or self.view.is_still)

    @cached_property
    def unknown(self) -> Spans:
        return self.scope - self.present - self.absent

    @property
    def all_terms(self) -> list[Term]:
        return [*self.terms, *self.context, *([self.without] if self.without else [])]

    def having(self, terms: Sequence[Term], without: Term | None = None) -> "Selection":
        """Narrow it to where all of these are present."""
        self.view.require((term for term in (*terms, without) if term), self.scope)
        present, absent = self.present, self.absent
        conditions = [_truth(self.view.lanes(term)) for term in terms]
        if without:
            conditions.append(_truth(self.view.lanes(without))[::-1])
        for holds, fails in conditions:
            present, absent = present & holds, absent | (fails & self.scope)
        terms = (*self.terms, *terms)
        return replace(self, present=present, absent=absent, terms=terms, without=without or self.without)

    def cite(self, lanes: Sequence[Lane] | None = None, within: Spans | None = None) -> list[Interval]:
        """The first intervals that show the result. A moment cites the whole episodes that it falls in."""
        if lanes is None:
            lanes = [lane for term in self.terms for lane in self.view.lanes(term)]
        shown = Spans(islice(self.present if within is None else within, MAX_CITATIONS))
        found = [
            i
            for lane in lanes
            for i in lane.intervals(_episodes_at(lane, shown, self.view) if self.is_moment else shown)
        ]
        found += [i for term in self.context for lane in self.view.lanes(term) for i in lane.intervals(self.scope)][:2]
        cited = [replace(i, start=round(i.start, 2), end=round(i.end, 2)) for i in dict.fromkeys(found)]
        return sorted(cited, key=lambda interval: interval.start)[:MAX_CITATIONS]

    @property
    def subject(self) -> str:
        """Such as "the grasper and the hook were"."""
        plural = len(self.terms) > 1 or any(term.name.endswith(("ors", "eps")) for term in self.terms)
        return f"{listed([title(term) for term in self.terms]) or 'the recording'} {'were' if plural else 'was'}"

    @property
    def state(self) -> str:
        """Such as "in view together during preparation"."""
        visible = self.terms and all(term.task in (DETECTION, SEGMENTATION) for term in self.terms)
        state = "in view" if visible else "under way" if self.terms else "running"
        without = f" without {title(self.without).replace('some ', 'any ', 1)}" if self.without else ""
        return f"{state}{' together' * (len(self.terms) > 1)}{without}{self.where}"


def title(term: Term) -> str:
    name = spoken(term.name)
    if term.is_kind:
        return f"some {name}"
    if term.task == TRIPLET:
        return f"the action \u201c{name}\u201d"
    if term.task == PHASE:
        return name
    # "The clipping event" must not be taken for the phase of nearly that name.
    plain = term.task in (DETECTION, SEGMENTATION) or name.endswith(term.task)
    return f"the {name}" if plain else f"the {name} {spoken(term.task)}"


def _truth(lanes: Sequence[Lane]) -> tuple[Spans, Spans]:
    """Where any of the lanes is present, and where all of them are confirmed absent."""
    present = Spans(run for lane in lanes for run in lane.present)
    return present, reduce(and_, (lane.seen for lane in lanes)) - present


def _episodes_at(lane: Lane, moment: Spans, view: CaseView) -> Spans:
    runs = lane.present.within(0, view.horizon) if moment else []
    return Spans(run for run in runs if run[0] < moment.end and moment.start < run[1])
