"""Filter the cases, measure each, group and reduce. A case whose evidence cannot tell counts neither as no nor as 0."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean, median
from typing import Annotated, Any, TypeVar

from perception.spans import EPSILON
from skills.across.details import LACKS_DETAIL, items_of
from skills.across.types import Cases, Group, Groups, Ranking, Table
from skills.errors import UnavailableError, UnknownError
from skills.figures import extent
from skills.library import Cell, Survey
from skills.phrasing import counted, listed
from skills.registry import operator
from skills.tree import Node
from skills.types import Count, Detail, Duration, Moment, Names, Number, Ordered, Percent, Place, Quantity, Truth

Listable = TypeVar("Listable", Moment, Duration, Percent, Number, Truth, Names, Place, Detail)
Summable = TypeVar("Summable", Duration, Number)

Condition = Annotated[Node, Truth]
Where = Annotated[Node | None, Truth]
Amount = Annotated[Node, Ordered]
By = Annotated[Node, Detail]

across = partial(operator, is_across=True)
_AMONG = "{where.among_cases}"


@across("the cases{condition.in_which}" + _AMONG, example="cases(seen(bipolar, during=calot))")
def cases(survey: Survey, condition: Where = None, *, where: Where = None) -> Cases:
    """List the cases in which a condition holds. `where`, here and below, first narrows the cases that are asked."""
    return Cases(tuple(_sightings(survey.cells_of(condition, where))))


@across("the number of cases{condition.in_which}" + _AMONG, example="count_cases(seen(bipolar))")
def count_cases(survey: Survey, condition: Where = None, *, where: Where = None) -> Count:
    """How many cases there are in which a condition holds. `by`, here and below, gives a figure for each group."""
    cells = survey.cells_of(condition, where)
    _sightings(cells)
    return _count(cells)


@across(
    "the number of cases{condition.in_which}" + _AMONG + ", by {by.bare}",
    name="count_cases",
    example="count_cases(by=case.surgeon)",
)
def count_by(survey: Survey, condition: Where = None, *, where: Where = None, by: By) -> Groups:
    return _grouped(survey, survey.cells_of(condition, where), by, _count)


@across("the share of cases{condition.in_which}" + _AMONG, example="percent_of_cases(seen(irrigator))")
def percent_of_cases(survey: Survey, condition: Condition, *, where: Where = None) -> Percent:
    """The share of the cases in which a condition holds, among those that can tell."""
    return _share(survey.cells_of(condition, where))


@across(
    "the share of cases{condition.in_which}" + _AMONG + ", by {by.bare}",
    name="percent_of_cases",
    example="percent_of_cases(seen(irrigator), by=case.surgeon)",
)
def share_by(survey: Survey, condition: Condition, *, where: Where = None, by: By) -> Groups:
    return _grouped(survey, survey.cells_of(condition, where), by, _share)


@across(
    "whether there is a case{condition.in_which}" + _AMONG,
    denies="there is no case{condition.in_which}" + _AMONG,
    example='any_case(duration(video) > "2 h")',
)
def any_case(survey: Survey, condition: Condition, *, where: Where = None) -> Truth:
    """Whether a condition holds in at least one case."""
    return Truth(bool(_sightings(survey.cells_of(condition, where))))


@across(
    "whether {condition.claim} in every case" + _AMONG,
    denies="it is not so in every case" + _AMONG + " that {condition.claim}",
    example="every_case(seen(specimen_bag))",
)
def every_case(survey: Survey, condition: Condition, *, where: Where = None) -> Truth:
    """Whether it holds in all of them."""
    cells = survey.cells_of(condition, where)
    holds = all(cell.holds for cell in _answered(cells))
    return Truth(None if holds and _unknown(cells) else holds)


@across("{measure}, in each case" + _AMONG, example="each_case(duration(calot))")
def each_case(survey: Survey, measure: Annotated[Node, Listable], *, where: Where = None) -> Table:
    """A table of any answer, case by case."""
    return Table(tuple(_answered(survey.cells_of(measure, where))))


def _reduction(name: str, words: str, description: str, reduce: Callable[[list[float]], float], kinds: Any) -> None:
    def figure(cells: Sequence[Cell]) -> Quantity:
        found = [cell.result for cell in _answered(cells)]
        if reduce in (max, min):  # A case that is too open to state may still be the extreme one.
            found = [cell.result for cell in cells if cell.result]
        kind = Number if isinstance(found[0], Count) and reduce in (median, fmean) else type(found[0])
        reduced = kind(*(reduce([getattr(each, part) for each in found]) for part in ("value", "low", "high")))
        if reduce in (max, min) and not reduced.is_tight:
            raise UnknownError
        return reduced

    def whole(survey: Survey, measure: Node, *, where: Where = None) -> Quantity:
        return figure(survey.cells_of(measure, where, compares=reduce is not sum))

    def grouped(survey: Survey, measure: Node, *, where: Where = None, by: By) -> Groups:
        return _grouped(survey, survey.cells_of(measure, where, compares=reduce is not sum), by, figure)

    whole.__doc__, reads = description, f"the {words} of {{measure}}{_AMONG}"
    whole.__annotations__ |= {"measure": Annotated[Node, kinds], "return": kinds}
    grouped.__annotations__ |= {"measure": Annotated[Node, kinds]}
    across(reads, name=name, example=f"{name}(duration(calot))")(whole)
    across(reads + ", by {by.bare}", name=name, example=f"{name}(duration(calot), by=case.surgeon)")(grouped)


_reduction("median", "median", "The middle value of a measure.", median, Ordered)
_reduction("average", "mean", "Its mean.", fmean, Ordered)
_reduction("total", "sum", "Its sum, which counts parts of operations too.", sum, Summable)
_reduction("maximum", "highest value", "Its highest value.", max, Ordered)
_reduction("minimum", "lowest value", "Its lowest value.", min, Ordered)


def _ranking(name: str, description: str, sign: int) -> None:
    def of_cases(survey: Survey, measure: Amount, *, n: int = 1, rank: int = 1, where: Where = None) -> Ranking:
        cells = survey.cells_of(measure, where, compares=True)
        if not (rivals := [cell for cell in cells if cell.result]):
            _answered(cells)
        entries = [Group(cell.member.name, cell.result, 1) for cell in rivals]
        places = _leaders(entries, sign, n, rank)
        return Ranking(tuple(entries[place] for place in places), tuple(rivals[place] for place in places))

    def of_groups(survey: Survey, groups: Groups, *, n: int = 1, rank: int = 1) -> Ranking:
        return Ranking(tuple(groups.groups[place] for place in _leaders(groups.groups, sign, n, rank)))

    of_cases.__doc__ = description
    across(
        f"the {{n.cases}} with the {{rank.place}}{name} value for {{measure}}{_AMONG}",
        name=name,
        example=f"{name}(duration(calot), n=3)",
    )(of_cases)
    across(
        f"the {{rank.place}}{name} of {{groups}}",
        name=name,
        example=f"{name}(median(duration(calot), by=case.surgeon))",
    )(of_groups)


_ranking("highest", "The case with the highest value, or the `n` such cases. It also ranks groups.", -1)
_ranking("lowest", "Likewise, with the lowest.", 1)


def _leaders(entries: Sequence[Group], sign: int, n: int, rank: int) -> list[int]:
    """Their places among the entries. They are named only if their bounds set them apart, and ties come along."""
    if n < 1 or not 1 <= rank <= len(entries):
        raise UnavailableError(f"There is no such rank, as only {len(entries)} can be compared.")
    figures = [entry.figure for entry in entries]
    order = sorted(range(len(entries)), key=lambda place: sign * figures[place].value)
    chosen = order[rank - 1 : rank - 1 + n]
    low, high = min(figures[place].low for place in chosen), max(figures[place].high for place in chosen)
    close = [place for place in order if figures[place].low <= high + EPSILON and low <= figures[place].high + EPSILON]
    if len(close) > len(chosen) and any(figures[place].margin > EPSILON for place in close):
        rivals = listed([f"{entries[place].name} ({extent(figures[place])})" for place in close], limit=5)
        raise UnavailableError(f"It is too close to call between {rivals}.")
    return close


def _grouped(survey: Survey, cells: Sequence[Cell], by: Node, figure: Callable[[Sequence[Cell]], Quantity]) -> Groups:
    """A case with several tags is in the group of each."""
    groups: dict[str, list[Cell]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for cell in cells:
        own = survey.library.cell(cell.member, by)
        names = items_of(own.result) if own.status == "answered" else []
        survey.groups[cell.member] = ", ".join(names)
        if not names:
            survey.cells[cell.member] = Cell(cell.member, "unavailable", note=own.note or f"{LACKS_DETAIL} tags.")
        for name in names:
            groups[spellings.setdefault(name.casefold(), name)].append(cell)
    known = {name: found for name, own in groups.items() if (found := [c for c in own if c.status == "answered"])}
    if not known:
        raise UnknownError
    return Groups(tuple(Group(name, figure(groups[name]), len(known[name])) for name in sorted(known, key=_natural)))


def _natural(name: str) -> tuple[float, str]:
    try:
        return float(name), ""
    except ValueError:
        return float("inf"), name.casefold()


def _sightings(cells: Sequence[Cell]) -> list[Cell]:
    """That there are none is an answer only if every case can tell."""
    found = [cell for cell in cells if cell.holds]
    if not found and _unknown(cells):
        raise UnknownError
    return found


def _count(cells: Sequence[Cell]) -> Count:
    found = sum(cell.holds for cell in cells)
    return Count(found, found, found + _unknown(cells))


def _share(cells: Sequence[Cell]) -> Percent:
    known, unknown, found = len(_answered(cells)), _unknown(cells), _count(cells)
    return Percent(100 * found.value / known, *(100 * bound / (known + unknown) for bound in (found.low, found.high)))


def _answered(cells: Sequence[Cell]) -> list[Cell]:
    if found := [cell for cell in cells if cell.status == "answered"]:
        return found
    if _unknown(cells):
        raise UnknownError
    reason = f"It did not occur in {counted(len(cells), 'case')} asked" if cells else "No case meets that condition"
    raise UnavailableError(f"{reason}, so there is nothing to measure.")


def _unknown(cells: Sequence[Cell]) -> int:
    return sum(cell.status == "unavailable" for cell in cells)
