"""The cohort table: a row for each case, with its details and any measures."""

import re
from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel, Field

from memory_store.details import ISO_DATE, OWN_FIELDS, Details, date_of, key_of
from memory_store.digests import Member
from perception.errors import InputError
from perception.evidence import DETECTION, PHASE
from skills.across.details import has_value, known_details, resolve
from skills.across.query import is_about_each
from skills.across.rows import row_of
from skills.check import check
from skills.constants import spelling
from skills.errors import AmbiguousError, UnavailableError
from skills.evaluate import unknown_terms
from skills.lexicon import CRITICAL_VIEW, Term, lacks
from skills.library import Library, detail_of, is_whole
from skills.outcome import RowStatus, Value
from skills.render import reading
from skills.tree import Call, Constant, Node
from skills.types import Label, Overview, Quantity, Standing, Truth, Unit
from surgeye.exports.lanes import PALETTE, name

MAX_MEASURES = 40
UNNAMED = "unnamed procedure"
_FEW = 50
_WHOLE_RECORDING = "duration(video)"
_IN_VIEW = re.compile(r"^time for which the (.*?) (?:was|were) in view")
_TITLES = {_WHOLE_RECORDING: "Whole recording", "instrument_changes()": "Instrument changes"}


class Selection(BaseModel):
    """Which cases a table or a curve is of."""

    procedure: str | None = Field(None, description="By default the commonest. `all` mixes them.")
    where: str | None = Field(None, description='A yes-or-no query, such as `case.surgeon == "Fellow"`.')
    toggled: list[str] = Field(
        [], description="Cases to count though they are not whole, or not to count though they are."
    )


class Column(BaseModel):
    query: str
    title: str
    unit: Unit | None
    is_number: bool
    phase: str | None = Field(description="The phase, if the column is its duration.")
    colour: str | None


class Cell(BaseModel):
    status: RowStatus
    value: Value | None
    bounds: tuple[int | float, int | float] | None
    at: int | float | None
    note: str | None


class CohortRow(BaseModel):
    case_id: str
    name: str
    procedure: str
    duration: float
    date: str | None
    details: Details
    whole: bool
    counted: bool = Field(description="Whether it enters medians and curves.")
    cells: list[Cell]


class Context(BaseModel):
    """What the cases are, and what else could be chosen."""

    procedure: str
    procedures: list[str]
    details: list[str]
    filters: dict[str, list[str]] = Field(description="The values of each detail that has few.")
    offered: list[Column] = Field(description="Measures that the cases' labels allow.")
    cannot_tell: list[str] = Field(description="The names of the cases of which `where` is not known.")


class Cohort(Context):
    columns: list[Column]
    rows: list[CohortRow] = Field(description="By date, and then in the order in which they were added.")


def cohort(library: Library, selection: Selection, measures: Sequence[str] = ()) -> Cohort:
    """By default the measures are the length of each phase and of the recording. Raises InputError."""
    if len(measures) > MAX_MEASURES:
        raise InputError(f"A table can have at most {MAX_MEASURES} measures.")
    procedures = [own for own, _ in Counter(map(_procedure, library.members)).most_common()]
    procedure = _chosen(procedures, selection.procedure)
    members = [member for member in library.members if procedure in ("all", _procedure(member))]
    phases = list(
        dict.fromkeys(p for outline in {m.outline: 0 for m in members} for p in outline.labels.get(PHASE, ()))
    )
    cannot_tell = []
    if selection.where and selection.where.strip():
        if (condition := _checked(library, selection.where)).type is not Truth:
            raise InputError(f"`{condition}` is no yes-or-no query, so it cannot choose cases.")
        cells = [library.cell(member, condition) for member in members]
        members = [cell.member for cell in cells if cell.holds]
        cannot_tell = [cell.member.name for cell in cells if cell.status == "unavailable"]
    usual = [f"duration({spelling(library.lexicon, Term(phase, PHASE))})" for phase in phases]
    queries = [_checked(library, text) for text in measures or [*usual, _WHOLE_RECORDING]]
    has_whole, toggled = any(map(is_whole, members)), set(selection.toggled)
    rows = [
        CohortRow(
            case_id=member.id,
            name=member.name,
            procedure=_procedure(member),
            duration=member.duration,
            date=date_of(member.metadata),
            details={key_of(key): value for key, value in member.metadata.items()},
            whole=is_whole(member),
            counted=(is_whole(member) or not has_whole) != (member.id in toggled),
            cells=[Cell.model_validate(row_of(library.cell(member, q)), from_attributes=True) for q in queries],
        )
        for member in members
    ]
    rows.sort(key=lambda row: row.date or "~")
    return Cohort(
        procedure=procedure,
        procedures=procedures,
        details=list(dict.fromkeys(key for row in rows for key in row.details)),
        filters=_filters(library),
        offered=[_column(check(text, library.lexicon), phases) for text in [_WHOLE_RECORDING, *usual, *_more(library)]],
        columns=[_column(query, phases) for query in queries],
        rows=rows,
        cannot_tell=cannot_tell,
    )


def _more(library: Library) -> list[str]:
    lexicon = library.lexicon
    tools = [spelling(lexicon, Term(tool, DETECTION)) for tool in lexicon.labels.get(DETECTION, ())]
    technique = ["idle_time()", "instrument_changes()"] * bool(tools) + ["time_out_of_body()"]
    critical_view = ["seen(critical_view, before=first_clip)"] * lexicon.match(CRITICAL_VIEW).is_known
    return [*technique, *critical_view, *(f"{how}({tool})" for how in ("duration", "path_length") for tool in tools)]


def _filters(library: Library) -> dict[str, list[str]]:
    known = {key: values for key, values in known_details(library).items() if key not in OWN_FIELDS}
    known = {key: values for key, values in known.items() if not ISO_DATE.match(str(values[0] if values else ""))}
    known |= {"year": library.values_of("year")}
    return {key: list(map(str, values)) for key, values in known.items() if 0 < len(values) <= _FEW}


def _procedure(member: Member) -> str:
    return str(detail_of(member, "procedure") or UNNAMED)


def _chosen(procedures: Sequence[str], asked: str | None) -> str:
    if asked == "all" or not procedures:
        return "all"
    found = [own for own in procedures if not asked or has_value("procedure", own, asked)]
    if not found:
        raise InputError(f"No case is of the procedure {str(asked)[:80]!r}. There are {', '.join(procedures)}.")
    return found[0]


def _checked(library: Library, text: str) -> Node:
    try:
        query = check(text, library.lexicon)
        if library.members:
            resolve(library, query)
    except AmbiguousError as error:
        raise InputError(f"In {text[:80]!r}, {error.name!r} could be {' or '.join(error.options)}.") from None
    except UnavailableError as error:
        raise InputError(str(error)) from None
    if library.members and (missing := [term for node in query.walk() for term in unknown_terms(node)]):
        raise InputError(f"The cases have no {lacks(missing)}.")
    if query.type in (Overview, Standing) or not is_about_each(query):
        raise InputError(f"`{query}` is not a measure of each case, as duration(hook) is.")
    return query


def _column(query: Node, phases: Sequence[str]) -> Column:
    phase = None
    if isinstance(query, Call) and query.operator.name == "duration" and len(query.children) == 1:
        what = query.children[0]
        if isinstance(what, Constant) and what.type is Label and what.value.terms[0].task == PHASE:
            phase = what.value.terms[0].name
    said = _TITLES.get(str(query)) or _IN_VIEW.sub(r"\1 in view", reading(query)[:-1].removeprefix("The "))
    is_number = issubclass(query.type, Quantity)
    return Column(
        query=str(query),
        title=name(phase) if phase else said[:1].upper() + said[1:],
        unit=query.type.unit if is_number else None,
        is_number=is_number,
        phase=phase,
        colour=PALETTE[phases.index(phase) % len(PALETTE)] if phase in phases else None,
    )
