"""Finds the moment in each case, and decides what to cut."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from memory_store.cases import Case
from memory_store.details import key_of
from perception.errors import InputError
from perception.evidence import Interval
from perception.manifest import describe
from perception.spans import clock
from skills.check import MAX_LENGTH
from skills.errors import QueryError
from skills.types import Moment
from surgeye.exports.results import Results, query_type
from surgeye.service import Service

MAX_CASES = 100
MAX_CONTEXT = 300

_Context = Annotated[float, Field(ge=0, le=MAX_CONTEXT, strict=True)]
_Line = Annotated[str, Field(max_length=200)]


class ReelOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str = Field(
        max_length=MAX_LENGTH, examples=["start(clipper)"], description="A moment. A signal stands for its start."
    )
    case_ids: list[str] = Field(min_length=1, max_length=MAX_CASES, description="In the order in which they play.")
    before: _Context = Field(5, description="Seconds to show before the moment.")
    after: _Context = 15
    title: _Line | None = Field(None, description="By default, the query in words.")
    caption: list[_Line] = Field([], max_length=20, description="Details to show for each case, or `name`.")
    overlays: bool = Field(False, strict=True)

    @classmethod
    def checked(cls, **options: Any) -> Self:
        try:
            return cls(**options)
        except ValidationError as error:
            raise InputError(f"{describe(error)}.") from None


class Entry(BaseModel):
    number: int = Field(description="Its place among the chosen cases, by which the video calls it.")
    case_id: str
    name: str
    caption: str = Field(description="What the video says of it. That has its name only if this was asked for.")


class Part(Entry):
    moment: float
    bounds: tuple[float, float]
    start: float
    end: float


class LeftOut(Entry):
    reason: str
    answer: str | None = Field(None, description="What the query gave.")
    citations: list[Interval] = Field([], description="Unsure places that, once settled, may bring the case in.")


class Reel(BaseModel):
    """Each chosen case is in `parts` or in `left_out`."""

    query: str
    title: str
    overlays: bool
    parts: list[Part]
    left_out: list[LeftOut]


class SavedReel(Reel):
    path: Path


def plan_reel(service: Service, options: ReelOptions, abandoned: threading.Event | None = None) -> Reel:
    query = _moment(options.query)
    if options.before + options.after < 1:
        raise InputError("Show at least a second before or after the moment.")
    cases = [service.case(case_id) for case_id in dict.fromkeys(options.case_ids)]
    _check_details(options.caption, cases)
    reel = Reel(query=query, title=(options.title or "").strip(), overlays=options.overlays, parts=[], left_out=[])
    for number, case in enumerate(cases, 1):
        entry = Entry(number=number, case_id=case.id, name=case.name, caption=_caption(number, case, options.caption))
        if not case.parts:
            reel.left_out.append(LeftOut(**dict(entry), reason="It has no footage."))
            continue
        outcome, moment = Results(service, case.id, abandoned).of(query)
        reel.title = reel.title or outcome.reading.removesuffix(".")
        if not isinstance(moment, Moment):
            reason = "It has no such moment." if outcome.status == "answered" else "Its evidence cannot tell when."
            places = [place for place in outcome.citations if place.unsure]
            reel.left_out.append(LeftOut(**dict(entry), reason=reason, answer=outcome.text, citations=places))
        elif part := _part(entry, moment, options, case.duration):
            reel.parts.append(part)
        else:
            reason = f"That moment is not within its footage, which lasts {clock(case.duration)}."
            reel.left_out.append(LeftOut(**dict(entry), reason=reason, answer=outcome.text))
    reel.title = reel.title or query
    return reel


def _moment(query: str) -> str:
    if query_type(query := query.strip()) is Moment:
        return query
    with suppress(QueryError):
        if query_type(f"start({query})") is Moment:
            return f"start({query})"
    raise QueryError('A reel needs a moment, such as start(clipper), end(preparation) or "12:30", or a label.')


def _part(entry: Entry, moment: Moment, options: ReelOptions, duration: float) -> Part | None:
    """The cut covers the moment's bounds, so that it holds the true moment and not only the best guess."""
    low, high = (moment.low, moment.high) if moment.is_tight else (moment.value, moment.value)
    start, end = max(0, low - options.before), min(duration, high + options.after)
    if not (0 <= moment.value <= duration and start < end):
        return None
    bounds = max(0, moment.low), min(duration, moment.high)
    return Part(**dict(entry), moment=moment.value, bounds=bounds, start=start, end=end)


def _details(case: Case) -> dict[str, str]:
    """By key, each as a caption shows it."""
    shown = {
        key_of(key): f"{key[0].upper()}{key[1:].replace('_', ' ')}: {value}" for key, value in case.metadata.items()
    }
    return shown | {"name": case.name}


def _check_details(keys: list[str], cases: list[Case]) -> None:
    known = sorted({key for case in cases for key in _details(case)})
    if unknown := [key for key in keys if key_of(key) not in known]:
        raise InputError(f"None of these cases has the detail {unknown[0]!r}. They have: {', '.join(known)}.")


def _caption(number: int, case: Case, keys: list[str]) -> str:
    """A recording's name is often a patient's, so the video shows no detail that was not asked for."""
    details = _details(case)
    return " · ".join([f"Case {number}", *(details[key] for key in dict.fromkeys(map(key_of, keys)) if key in details)])
