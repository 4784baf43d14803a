"""An answer across cases. It says which cases it rests on, and lists apart those that it does not."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from skills.across.details import LACKS_DETAIL
from skills.across.rows import bounds_of, citation_of, row_of
from skills.across.types import Cases, Group, Groups, Ranking, Table
from skills.citations import MAX_CITATIONS
from skills.errors import UnavailableError, UnknownError
from skills.figures import extent, shown
from skills.library import NOT_WHOLE, Cell, Survey, detail_of, is_whole
from skills.outcome import GroupRow, Outcome
from skills.phrases import Wording
from skills.phrasing import counted, listed, number, sentence
from skills.render import reading
from skills.tree import Call
from skills.types import Count, Detail, Quantity, Truth

_NAMED = 5


def render(survey: Survey) -> Outcome:
    cited: Sequence[Cell] = ()
    try:
        value = survey.run()
        outcome, cited = _stated(survey, value)
    except UnknownError:
        outcome = Outcome(f"I cannot tell {Wording().name(survey.query)}.{_among_the_rest(survey)}", "unavailable")
    except UnavailableError as error:
        outcome = Outcome(str(error), "unavailable")
    library = survey.library
    citations = filter(None, (citation_of(library, cell) for cell in cited))
    cells = [survey.cells[member] for member in library.members if member in survey.cells]
    return replace(
        outcome,
        text=" ".join([outcome.text, *_apart(cells)]),
        citations=list(islice(citations, MAX_CITATIONS)),
        query=str(survey.query),
        reading=reading(survey.query),
        table=[row_of(cell, survey.groups.get(cell.member)) for cell in cells],
    )


def _stated(survey: Survey, value: Any) -> tuple[Outcome, Sequence[Cell]]:
    """The outcome, and the cases to cite."""
    query = survey.query
    assert isinstance(query, Call)
    asked = Wording({node: found for node, found in survey.values.items() if node is not query}).name(query)
    known = [cell for cell in survey.cells.values() if cell.status == "answered"]
    behind = [cell for cell in known if not isinstance(cell.result, Truth) or cell.holds]
    of_all = f"{counted(len(known), 'case')}{' that can tell' * any(map(_cannot_tell, survey.cells.values()))}"
    match value:
        case Cases(cells):
            entries = listed([_entry(cell.member.name, cell.figure) for cell in cells]) or "none"
            text = f"{asked}: {entries} ({len(cells)} of {of_all})"
            return Outcome(sentence(text), value=[cell.member.name for cell in cells]), cells
        case Table(cells):
            entries = listed([_entry(cell.member.name, cell.result) for cell in cells])
            return Outcome(sentence(f"{asked}: {entries}"), value=[cell.member.name for cell in cells]), cells
        case Groups(groups):
            entries = listed([_entry(group.name, group.figure, group.cases) for group in groups])
            outcome = Outcome(sentence(f"{asked}: {entries}"), value=[group.name for group in groups])
            return _with_groups(outcome, groups), behind
        case Ranking(leaders, cells):
            entries = listed([_entry(each.name, each.figure, None if cells else each.cases) for each in leaders])
            names = [each.name for each in leaders]
            is_single = len(names) == 1 and "n" not in query.arguments
            outcome = Outcome(sentence(f"{asked}: {entries}, out of {of_all}"), value=names[0] if is_single else names)
            if cells:
                return outcome, cells
            return _with_groups(outcome, survey.values[query.children[0]].groups), behind
        case Truth(None):
            raise UnknownError
        case Truth(holds):
            text = f"{'Yes' if holds else 'No'}, {Wording(survey.values).claim(query, bool(holds))}."
            if query.operator.surveys:
                text += f" It holds in {len(behind)} of {of_all}."
            return Outcome(text, value=holds), behind
    if not (query.operator.surveys or value.is_tight):
        raise UnknownError
    is_count = query.operator.name == "count_cases"
    basis = "" if is_count and not query.arguments else f", {'out of' if is_count else 'from'} {of_all}"
    text = sentence(f"{asked}{',' * ('where' in query.arguments)} is {shown(value)}{basis}")
    if extent(value) != shown(value):
        text += f" It could be from {extent(value)}."
    return Outcome(text, value=number(value.value), unit=value.unit, bounds=bounds_of(value)), behind


def _entry(name: str, result: Any, cases: int | None = None) -> str:
    if result is None:
        return name
    if isinstance(result, Truth | Detail):
        figure = str(result.value) if isinstance(result, Detail) else "yes" if result.value else "no"
    else:
        figure = (extent if isinstance(result, Quantity) and not result.is_tight else shown)(result) or "none"
    is_implied = cases is None or isinstance(result, Count)
    return f"{name} ({figure}{'' if is_implied else ', from ' + counted(cases or 0, 'case')})"


def _with_groups(outcome: Outcome, groups: Sequence[Group]) -> Outcome:
    rows = [GroupRow(g.name, g.cases, number(g.figure.value), g.figure.unit, bounds_of(g.figure)) for g in groups]
    return replace(outcome, groups=rows)


def _among_the_rest(survey: Survey) -> str:
    known = [cell for cell in survey.cells.values() if cell.status == "answered" and isinstance(cell.result, Truth)]
    found = sum(cell.holds for cell in known)
    return f" It holds in {found or 'none'} of the {counted(len(known), 'case')} that can tell." if known else ""


def _apart(cells: Sequence[Cell]) -> list[str]:
    known = [cell for cell in cells if cell.status == "answered"]
    undescribed = [cell for cell in cells if _cannot_tell(cell) and str(cell.note).startswith(LACKS_DETAIL)]
    unknown = [cell for cell in cells if _cannot_tell(cell) and not str(cell.note).startswith(LACKS_DETAIL)]
    absent = [cell for cell in cells if cell.status == "absent"]
    parts = [cell for cell in known if not is_whole(cell.member)]
    lists = {
        "The evidence cannot tell in {}": unknown,
        "Left out for lack of that detail: {}": undescribed,
        "It did not occur in {}, left out": absent,
        "Left out as no whole operation: {}": [cell for cell in cells if cell.note == NOT_WHOLE],
        "This includes what is no whole operation: {}": parts,
    }
    said = [sentence(text.format(_names(found))) for text, found in lists.items() if found]
    if unknown and not known and unknown[0].note:
        said.append(f"The reason in {unknown[0].member.name}: {unknown[0].note}")
    procedures = {str(name) for cell in known if (name := detail_of(cell.member, "procedure"))}
    if len(procedures) > 1 and any(isinstance(cell.result, Quantity) for cell in known):
        said.append(f"The cases are of different procedures: {listed(sorted(procedures), limit=_NAMED)}.")
    return said


def _names(cells: Sequence[Cell]) -> str:
    return listed([cell.member.name for cell in cells], limit=_NAMED)


def _cannot_tell(cell: Cell) -> bool:
    return cell.status == "unavailable"
