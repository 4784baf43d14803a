"""A case's details in a query, such as `case.surgeon == "Fellow"` and `case.date >= "2024-03"`."""

import operator as python
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import cast

from memory_store.details import ISO_DATE
from perception.procedure_names import same_procedure
from skills.errors import UnavailableError
from skills.library import Library, MemberView, detail_of
from skills.phrasing import listed, quoted, spoken
from skills.registry import operator
from skills.tree import Call, Constant, Node
from skills.types import Detail, Number, Truth, Word
from skills.view import CaseView
from skills.words import WORD

TAGS = ("tags", "tag")
LACKS_DETAIL = "It has no"
_PERIOD = re.compile(r"\d{4}(-\d\d){0,2}")

of_a_case = partial(operator, is_across=True)


@of_a_case("the {key}", name="detail", example='cases(case.surgeon == "Fellow")')
def detail(view: CaseView, key: Word) -> Detail:
    """One of a case's details, or its `name`, `procedure`, `year` or `month`. It is compared with text or a number."""
    value = detail_of(cast(MemberView, view).member, key)
    if value is None and key not in TAGS:  # A case without tags is known to have none.
        raise UnavailableError(f"{LACKS_DETAIL} {spoken(key)}.")
    return Detail(key, "" if value is None else value)


@of_a_case("the {key}", name="detail", example="cases(case.difficulty > 3)")
def figure(view: CaseView, key: Word) -> Number:
    value = detail(view, key).value
    if not re.fullmatch(r"-?\d{1,15}(\.\d+)?", str(value)):
        raise UnavailableError(f"Its {spoken(key)} is not a number.")
    return Number.exactly(float(value))


@of_a_case(
    "whether {a} was \u201c{b}\u201d",
    name="==",
    denies="{a} was not \u201c{b}\u201d",
    example='cases(case.year == "2024")',
)
def equal(view: CaseView, a: Detail, b: str) -> Truth:
    return Truth(has_value(a.key, a.value, cast(MemberView, view).library.meanings.get((a.key, b), b)))


@of_a_case(
    "whether {a} was not \u201c{b}\u201d",
    name="!=",
    denies="{a} was \u201c{b}\u201d",
    example='cases(case.year != "2024")',
)
def unequal(view: CaseView, a: Detail, b: str) -> Truth:
    return Truth(not equal(view, a, b).value)


@of_a_case(
    "whether {a} included \u201c{b}\u201d",
    name="in",
    denies="{a} did not include \u201c{b}\u201d",
    example='cases("teaching" in case.tags)',
)
def among(view: CaseView, b: str, a: Detail) -> Truth:
    return equal(view, a, b)


def _ordering(symbol: str, words: str, compare: Callable[[str, str], bool]) -> None:
    def ordered(a: Detail, b: str) -> Truth:
        if not _is_dated(a.value, b):
            raise UnavailableError(f"Its {spoken(a.key)} is not a date to compare with {quoted(b)}.")
        shared = min(len(b), len(str(a.value)))
        return Truth(compare(str(a.value)[:shared], b[:shared]))

    of_a_case(f"whether {{a}} was {words} {{b}}", name=symbol, example=f'cases(case.date {symbol} "2024-03")')(ordered)


_ordering(">", "after", python.gt)
_ordering("<", "before", python.lt)
_ordering(">=", "no earlier than", python.ge)
_ordering("<=", "no later than", python.le)


def has_value(key: str, value: str | float | None, wanted: str) -> bool:
    """In any letter case. One of several tags will do, and so will a date's year or month."""
    if value is None:
        return not wanted
    if _is_dated(value, wanted):
        return str(value).startswith(wanted)
    if key == "procedure":
        return same_procedure(str(value), wanted)
    return wanted.casefold() in (item.casefold() for item in (str(value), *items_of(Detail(key, value))))


def items_of(detail: Detail) -> list[str]:
    """Tags are a list. A comma elsewhere, as between a surname and a first name, divides nothing."""
    return _items(str(detail.value)) if detail.key in TAGS else [str(detail.value)]


def known_details(library: Library) -> dict[str, list[str | float]]:
    """The values that each detail has in some case."""
    known = {key: library.values_of(key) for key in ("name", "procedure", *library.keys)}
    for key in known.keys() & TAGS:
        known[key] = list(dict.fromkeys(item for value in known[key] for item in _items(str(value))))
    return known


def resolve(library: Library, query: Node) -> None:
    """Raises UnavailableError for a detail or a value that no case has, as a slip must not count as no cases."""
    for node in query.walk():
        if not isinstance(node, Call) or node.operator.name != "detail":
            continue
        if not library.values_of(key := str(node.children[0])):
            known = listed([spoken(each) for each in library.keys]) or "no details yet"
            raise UnavailableError(f"No case has the detail {quoted(spoken(key))}. The cases have {known}.")
    for node in query.walk():
        if isinstance(node, Call) and node.operator.function in (equal, unequal, among):
            (own,), (given,) = node.arguments["a"], node.arguments["b"]
            assert isinstance(own, Call) and isinstance(given, Constant)
            key = str(own.children[0])
            library.meanings[key, given.value] = _meant(library, key, given.value)


def _meant(library: Library, key: str, text: str) -> str:
    """A part of a value will do, such as a surname, as long as it fits only one."""
    values = library.values_of(key)
    if any(_is_dated(value, text) for value in values):
        return text
    known = {item.casefold(): item for value in values for item in items_of(Detail(key, value))}
    if text.casefold() in known:
        return text
    said = _words(text) - {"dr", "mr", "mrs", "ms", "prof"}
    fits = [item for item in known.values() if said and said <= _words(item)]
    if key == "procedure":
        fits = [item for item in known.values() if same_procedure(item, text)][:1] or fits
    if len(fits) == 1:
        return fits[0]
    options = listed([quoted(item) for item in fits or known.values()], "or" if fits else "and", limit=8)
    lead = f"{quoted(text)} could be" if fits else f"No case has the {spoken(key)} {quoted(text)}. They have"
    raise UnavailableError(f"{lead} {options}.")


@lru_cache(maxsize=1024)
def _items(text: str) -> list[str]:
    return [item.strip() for item in re.split("[,;]", text) if item.strip()]


def _words(text: str) -> set[str]:
    return set(WORD.findall(text.casefold()))


def _is_dated(value: object, period: str) -> bool:
    """Whether a date, a month or a year is set against another."""
    return bool(_PERIOD.fullmatch(period) and (ISO_DATE.match(str(value)) or _PERIOD.fullmatch(str(value))))
