"""How each case took part in a query: its row of the table, and the moment to open it at."""

from memory_store.digests import source_at
from skills.library import Cell, Library, is_whole
from skills.outcome import CaseInterval, Row, Value
from skills.phrasing import number
from skills.types import Label, Moment, Names, Quantity


def row_of(cell: Cell, group: str | None = None) -> Row:
    member, result = cell.member, cell.result
    unit, bounds = (result.unit, bounds_of(result)) if isinstance(result, Quantity) else (None, None)
    value = _value(cell) if cell.status == "answered" else None
    return Row(
        member.id, member.name, cell.status, value, unit, bounds, _moment(cell), cell.note, is_whole(member), group
    )


def bounds_of(figure: Quantity) -> tuple[float, float] | None:
    return None if figure.high == float("inf") else (number(figure.low), number(figure.high))


def citation_of(library: Library, cell: Cell) -> CaseInterval | None:
    """The first episode that the case's result rests on."""
    timeline = library.timeline_of(cell.member)
    for signal in (signal for signal in cell.result.shown if signal.present):
        lanes = (timeline.lane(term.task, label) for term in signal.terms for label in term.labels)
        for lane in lanes:
            for start, end in lane.present.within(*next(iter(signal.present))):
                cited = lane.task, lane.label, round(start, 2), round(end, 2), source_at(lane, start)
                return CaseInterval(*cited, case_id=cell.member.id)
    return None


def _value(cell: Cell) -> Value:
    if isinstance(result := cell.result, Names):
        names = [term.name for term in result.terms]
        return names[0] if isinstance(result, Label) and len(names) == 1 else names
    return number(result.value) if isinstance(result, Quantity) else result.value


def _moment(cell: Cell) -> float | None:
    """Where the evidence cannot tell, it is the first place to look."""
    if isinstance(cell.result, Moment):
        return number(cell.result.value)
    for signal in cell.result.shown if cell.result else ():
        if spans := (cell.status == "unavailable" and signal.unsure) or signal.present:
            return number(spans.start)
    return None
