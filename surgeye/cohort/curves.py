"""Learning curves: a measure, case after case, for each surgeon."""

from collections import defaultdict
from statistics import fmean, quantiles

from pydantic import BaseModel, Field

from memory_store.details import key_of
from perception.errors import InputError
from skills.library import Library
from surgeye.cohort.table import CohortRow, Column, Context, Selection, cohort

_EVERYONE = "All cases"


class Point(BaseModel):
    case_id: str
    name: str
    number: int = Field(description="Its place among this surgeon's counted cases, from 1.")
    date: str | None
    value: float
    bounds: tuple[float, float] | None
    at: float | None
    cusum: float = Field(description="The sum, up to this case, of each value less the whole group's mean.")


class Curve(BaseModel):
    name: str
    points: list[Point]


class Unplotted(BaseModel):
    case_id: str
    name: str
    note: str


class Curves(Context):
    measure: Column
    by: str | None = Field(description="Null if no case has that detail, so that there is one curve.")
    is_dated: bool = Field(description="False if no case has a date, so that they are in the order of their adding.")
    quartiles: tuple[float, float, float] | None = Field(description="Of every point. The middle one is the median.")
    mean: float | None
    curves: list[Curve]
    unplotted: list[Unplotted]


def curves(library: Library, selection: Selection, measure: str, by: str = "surgeon") -> Curves:
    """A case that cannot tell keeps its number, and has no point. Raises InputError."""
    table = cohort(library, selection, [measure])
    if not table.columns[0].is_number:
        raise InputError(f"`{table.columns[0].query}` is no number or time, so it has no curve.")
    key = key_of(by) if key_of(by) in table.details else None
    if key is None and key_of(by) not in ("", "surgeon"):
        raise InputError(f"No case has the detail {by[:80]!r}. There are {', '.join(table.details) or 'none'}.")
    is_dated = any(row.date for row in table.rows if row.counted)
    series: dict[str, list[CohortRow]] = defaultdict(list)
    unplotted = []
    for row in table.rows:
        why = _why_unplaced(row, key, is_dated)
        if why is None:
            series[str(row.details[key]).casefold() if key else ""].append(row)
        if note := why or row.cells[0].note:
            unplotted.append(Unplotted(case_id=row.case_id, name=row.name, note=note))
    values = [value for rows in series.values() for row in rows if (value := _value(row)) is not None]
    low, middle, high = quantiles(values, method="inclusive") if len(values) > 1 else (values or [0]) * 3
    mean = fmean(values or [0])
    return Curves(
        **table.model_dump(include=set(Context.model_fields)),
        measure=table.columns[0],
        by=key,
        is_dated=is_dated,
        quartiles=(low, middle, high) if values else None,
        mean=mean if values else None,
        curves=[_curve(series[own], key, mean) for own in sorted(series)],
        unplotted=unplotted,
    )


def _why_unplaced(row: CohortRow, key: str | None, is_dated: bool) -> str | None:
    if not row.counted:
        return "It is not ticked." if row.whole else "It is not a whole operation."
    if key and key not in row.details:
        return f"It has no {key.replace('_', ' ')}."
    return "It has no date." if is_dated and not row.date else None


def _value(row: CohortRow) -> float | None:
    return value if isinstance(value := row.cells[0].value, int | float) else None


def _curve(rows: list[CohortRow], key: str | None, mean: float) -> Curve:
    points, cusum = [], 0.0
    for number, row in enumerate(rows, 1):
        if (value := _value(row)) is not None:
            cusum += value - mean
            own = row.model_dump(include={"case_id", "name", "date"}) | row.cells[0].model_dump(
                include={"bounds", "at"}
            )
            points.append(Point(**own, number=number, value=value, cusum=round(cusum, 2)))
    return Curve(name=str(rows[0].details[key]) if key else _EVERYONE, points=points)
