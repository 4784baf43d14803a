"""Every case at once, as one question sees them, and what a query gives in each. Nothing is analysed for that."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from memory_store.details import Detail, date_of, detail, key_of
from memory_store.digests import Member, Outline
from memory_store.sample import SAMPLE_ID
from memory_store.store import Store
from memory_store.timeline import Timeline
from perception.errors import NotFoundError
from perception.evidence import PHASE
from perception.spans import Spans
from perception.vocabulary import title
from skills.check import check
from skills.errors import AmbiguousError, NeverError, QueryError, UnavailableError, UnknownError
from skills.evaluate import Evaluation, apply
from skills.lexicon import STEP, Lexicon, Term, lacks, lexicon_for
from skills.outcome import RowStatus
from skills.provider import StoredEvidence
from skills.tree import Call, Constant, Node
from skills.types import Duration, Label, Names, Number, Percent, Quantity, Truth
from skills.view import CaseView

NOT_WHOLE = "It is not a whole operation."
_OPEN = "The evidence leaves it open."
_NO_OUTLINES = "The evidence has no boxes or masks for it."
_TRUE = Truth(True)
_YES, _NO = ("yes", "true", "y", "1"), ("no", "false", "n", "0")


@dataclass(slots=True)
class Cell:
    """What a query gives in one case. It is `absent` if that case does not have what was to be measured."""

    member: Member
    status: RowStatus
    result: Any = None
    """A value of the query language. Where the status is `unavailable`, it may still have bounds."""
    note: str | None = None
    figure: Quantity | None = None
    """For a comparison, the amount that was compared."""

    @property
    def holds(self) -> bool:
        return self.status == "answered" and self.result.value is True


class Library:
    def __init__(self, store: Store, check: Callable[[], None] = lambda: None, *, with_sample: bool = False) -> None:
        """`check` is called between pieces of work, and raises to stop them. The sample is nobody's own operation."""
        self.store, self.check = store, check
        self.members = [member for member in store.digests.members(check) if with_sample or member.id != SAMPLE_ID]
        self.timeline_of = store.digests.reader()
        self.lexicon_of, self.values_of = cache(self._lexicon_of), cache(self._values_of)
        self._text_of = cache(lambda node: (str(node), node.type))
        self.meanings: dict[tuple[str, str], str] = {}
        """By a detail's key and the text that a query gave for it, the value that is meant."""
        self._plans: dict[tuple[object, Outline], Node | str] = {}
        self._cells: dict[tuple[object, Member], Cell] = {}
        self._nested: dict[Node, Any] = {}

    @cached_property
    def lexicon(self) -> Lexicon:
        """The labels that any case has."""
        known: dict[str, dict[str, None]] = {}
        for outline in dict.fromkeys(member.outline for member in self.members):
            for task, labels in outline.labels.items():
                known.setdefault(task, {}).update(dict.fromkeys(labels))
        return lexicon_for({task: list(labels) for task, labels in known.items()})

    @cached_property
    def keys(self) -> list[str]:
        """Of the details that any case has."""
        return list(dict.fromkeys(map(key_of, dict.fromkeys(key for each in self.members for key in each.metadata))))

    def cell(self, member: Member, query: Node) -> Cell:
        key = self._text_of(query), member
        if key not in self._cells:
            self._cells[key] = self._cell(member, query)
        return self._cells[key]

    def nested(self, query: Node) -> Any:
        """The value of a query across cases inside one about each case, as in "longer than the median"."""
        if query not in self._nested:
            try:
                self._nested[query] = Survey(self, query).run()
            except UnavailableError as error:
                self._nested[query] = error
        if isinstance(found := self._nested[query], UnavailableError):
            raise found.with_traceback(None)
        return found

    def _cell(self, member: Member, query: Node) -> Cell:
        if isinstance(query, Call) and query.operator.name in ("and", "or"):
            return self._joined(member, query)
        if isinstance(plan := self._plan(member.outline, query), str):
            return Cell(member, "unavailable", note=plan)
        evaluation = _InMember(MemberView(self, member), plan)
        try:
            result = evaluation.run()
        except NeverError:
            return Cell(member, "absent", note="It did not occur.")
        except UnknownError:
            return Cell(member, "unavailable", note=_NO_OUTLINES if evaluation.view.without_outline else _OPEN)
        except (UnavailableError, NotFoundError) as error:
            return Cell(member, "unavailable", note=str(error))
        if isinstance(result, Duration | Percent) and not result.high and (lacking := _skipped(evaluation.view, plan)):
            return Cell(member, "absent", note=f"There was no {title(lacking.name)}.")
        if not _is_stated(result):
            return Cell(member, "unavailable", result, _OPEN)
        first = evaluation.values.get(plan.children[0]) if isinstance(plan, Call) and plan.children else None
        return Cell(member, "answered", result, figure=first if isinstance(first, Quantity) else None)

    def _joined(self, member: Member, query: Call) -> Cell:
        """One side can decide a case in which the other cannot be asked at all."""
        deciding, sides = query.operator.name == "or", []
        for side in query.children:
            sides.append(cell := self.cell(member, side))
            if cell.status == "answered" and cell.result.value is deciding:
                return cell
        if unanswered := [cell for cell in sides if cell.status != "answered"]:
            return max(unanswered, key=lambda cell: (cell.status == "unavailable") == deciding)
        both = Truth(not deciding, shown=sides[0].result.shown + sides[1].result.shown)
        return Cell(member, "answered", both, figure=sides[0].figure or sides[1].figure)

    def _plan(self, outline: Outline, query: Node) -> Node | str:
        """The query for a case's own labels, or why there is none. No similar label may stand in for a missing one."""
        key = self._text_of(query), outline
        if key not in self._plans:
            lexicon, lacking = self.lexicon_of(outline), _lacking(outline, query)
            self._plans[key] = f"The evidence has no {lacks(lacking)}." if lacking else "The case has other labels."
            with suppress(AmbiguousError, QueryError):
                own = check(str(query), lexicon) if _names(query) else query
                if not lacking and str(own) == str(query):
                    self._plans[key] = own
        return self._plans[key]

    def _lexicon_of(self, outline: Outline) -> Lexicon:
        return lexicon_for(outline.labels)

    def _values_of(self, key: str) -> list[Detail]:
        """Each value that a detail has, once."""
        return list(dict.fromkeys(value for member in self.members if (value := detail_of(member, key)) is not None))


class Survey:
    """One query across cases. It keeps how each case took part, which the answer's table shows."""

    def __init__(self, library: Library, query: Node) -> None:
        self.library, self.query = library, query
        self.values: dict[Node, Any] = {}
        self.cells: dict[Member, Cell] = {}
        self.groups: dict[Member, str] = {}

    def run(self) -> Any:
        """Raises UnavailableError."""
        return self._value(self.query)

    def cells_of(self, query: Node | None, where: Node | None = None, *, compares: bool = False) -> list[Cell]:
        """For the cases that meet the condition, or may. Only whole operations are compared, if there are any."""
        library = self.library
        chosen = [library.cell(each, where) if where else Cell(each, "answered", _TRUE) for each in library.members]
        compares = compares or any(map(_compares_amounts, filter(None, (query, where))))
        compares = compares and any(is_whole(cell.member) for cell in chosen if cell.holds)
        cells = []
        for cell in chosen:
            member = cell.member
            if not cell.holds and cell.status != "unavailable":
                self.cells.setdefault(member, Cell(member, "left_out", note="It does not meet the condition."))
            elif compares and not is_whole(member):
                self._keep(Cell(member, "left_out", note=NOT_WHOLE))
            elif not cell.holds:
                cells.append(self._keep(Cell(member, "unavailable", note=cell.note)))
            else:
                cells.append(self._keep(library.cell(member, query) if query else cell))
        return cells

    def _keep(self, cell: Cell) -> Cell:
        """Where a query has several parts, a case shows as it does in the first that it takes part in."""
        if cell.member not in self.cells or self.cells[cell.member].status == "left_out":
            self.cells[cell.member] = cell
        return cell

    def _value(self, node: Node) -> Any:
        if isinstance(node, Constant):
            return node.value
        given = {
            p.name: [each if p.is_deferred else self._value(each) for each in node.arguments.get(p.name, ())]
            for p in node.operator.parameters
        }
        self.values[node] = apply(node.operator, given, {"survey": self})
        return self.values[node]


class MemberView(CaseView):
    """A case through its digest."""

    def __init__(self, library: Library, member: Member, at: float | None = None) -> None:
        self.library, self.member = library, member
        super().__init__(StoredEvidence(library.store, member.id), at, library.check)

    @property
    def lexicon(self) -> Lexicon:
        return self.library.lexicon_of(self.member.outline)

    def require(self, terms: Iterable[Term], window: Spans) -> None:
        pass

    def _read(self) -> Timeline:
        return self.library.timeline_of(self.member)


class _InMember(Evaluation):
    view: MemberView

    def _unknown_terms(self) -> list[Term]:
        return []  # Its plan has been checked for them.

    def _call(self, call: Call, needed: Spans) -> Any:
        if call.operator.surveys:
            return self.view.library.nested(call)
        return super()._call(call, needed)


def detail_of(member: Member, key: str) -> Detail | None:
    """Besides its own details, a case has a name and a procedure, and with a date, a year and a month."""
    if key == "name":
        return member.name
    if key == "procedure":
        return (name := member.outline.procedure.name) and title(name)
    own = detail(member.metadata, key)
    if own is None and key in ("year", "month") and (date := date_of(member.metadata)):
        return date[: 4 if key == "year" else 7]
    return own


def is_whole(member: Member) -> bool:
    """The user has the last word, in the detail `whole`."""
    said = str(detail(member.metadata, "whole")).lower() if member.metadata else ""
    is_candidate = said not in _NO and not member.is_live and member.id != SAMPLE_ID
    return said in _YES or (is_candidate and member.outline.is_whole)


def _own_parts(node: Node) -> Iterator[Node]:
    """Without those that are about the whole library."""
    if isinstance(node, Constant):
        yield node
    elif not node.operator.surveys:
        yield node
        yield from (part for child in node.children for part in _own_parts(child))


def _names(query: Node) -> list[Constant]:
    return [node for node in _own_parts(query) if isinstance(node, Constant) and isinstance(node.value, Names)]


def _lacking(outline: Outline, query: Node) -> list[Term]:
    """The labels that a query names and a case does not have. Of a kind, such as the phases, it needs only some."""
    lacking = []
    for node in _names(query):
        if not any(label in outline.labels.get(term.task, ()) for term in node.value.terms for label in term.labels):
            lacking.append(node.value.terms[0] if node.type is Label else Term(node.value.noun, is_kind=True))
    return lacking


def _compares_amounts(condition: Node) -> bool:
    """Whether it sets something that was measured of a label against a figure, which a clip would get wrong."""
    return condition.type is Truth and any(
        isinstance(part, Call) and issubclass(part.type, Duration | Percent | Number) and _names(part)
        for part in _own_parts(condition)
    )


def _skipped(view: CaseView, query: Node) -> Term | None:
    """A phase or step that the query names, and that never occurred."""
    stages = (n.value.terms[0] for n in _names(query) if n.type is Label and n.value.terms[0].task in (PHASE, STEP))
    return next((term for term in stages if not view.signal(term, view.whole).possible), None)


def _is_stated(result: Any) -> bool:
    if isinstance(result, Quantity):
        return result.is_tight
    return not result.maybe if isinstance(result, Names) else result.value is not None
