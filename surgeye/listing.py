"""Finding cases in a long list, alike for the API, MCP and the command line."""

from collections.abc import Sequence

from memory_store.cases import Case
from memory_store.details import Detail, detail, key_of
from perception.errors import InputError
from perception.vocabulary import title
from skills.across.details import has_value

_OWN = ("name", "procedure", "status", "duration", "created_at")


def select_cases(cases: Sequence[Case], search: str = "", where: Sequence[str] = (), sort: str = "") -> list[Case]:
    """`where` has conditions such as `surgeon=Fellow`. `sort` is a field or a detail, after a minus to descend."""
    words, found = search.casefold().split(), list(cases)
    if words:
        found = [case for case in found for text in [_text(case)] if all(word in text for word in words)]
    for condition in where:
        key, is_given, wanted = condition.partition("=")
        if not is_given:
            raise InputError(f"A condition is written KEY=VALUE, unlike {condition[:80]!r}.")
        found = [case for case in found if has_value(key_of(key), _field(case, key_of(key)), wanted.strip())]
    if key := key_of(sort):
        if key not in _OWN and all(_field(case, key) is None for case in cases):
            raise InputError(f"No case has {sort[:80]!r} to sort by. There are {', '.join(_OWN)} and any detail.")
        known = [case for case in found if _field(case, key) is not None]
        known.sort(key=lambda case: _order(_field(case, key)), reverse=sort.startswith("-"))
        found = known + [case for case in found if _field(case, key) is None]
    return found


def _field(case: Case, key: str) -> Detail | None:
    if key == "procedure":
        is_recognised = case.recognition and case.recognition.verdict == "recognised"
        name = case.procedure or (case.recognition.procedure if case.recognition and is_recognised else None)
        return name and title(name)
    return getattr(case, key) if key in _OWN else detail(case.metadata, key)


def _text(case: Case) -> str:
    parts = case.id, case.name, _field(case, "procedure"), case.status, case.error, *case.metadata.values()
    return " ".join(str(part) for part in parts if part is not None).casefold()


def _order(value: Detail | None) -> tuple[bool, float, str]:
    return (False, value, "") if isinstance(value, int | float) else (True, 0, str(value).casefold())
