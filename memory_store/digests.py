"""Each case's timeline as it was resolved, stored label by label, so that one query reads a label of every case.

A digest is derived, and is never the truth. It carries the revision of the evidence and of the code that it came from,
and one that is out of date is made again before it is used.
"""

import hashlib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby
from typing import Any, cast, get_args

from pydantic_core import from_json, to_json
from sqlalchemy import Text, and_, delete, insert, select
from sqlalchemy import cast as as_sql

from memory_store import tables
from memory_store.cases import LIBRARY_ID, select_case
from memory_store.database import Database
from memory_store.details import Details
from memory_store.timeline import Timeline
from memory_store.whole import is_whole
from perception.errors import BackendError, NotFoundError
from perception.evidence import CoverageState
from perception.procedure import Procedure
from perception.spans import Spans

_BATCH = 50
_ALL = ""
"""In place of a label, for the row about a whole task. In place of both, for the row about the whole case."""
_STATES = get_args(CoverageState)
_c = tables.digests.c


@dataclass(frozen=True, eq=False)
class Outline:
    """What a timeline says of its case as a whole. Cases that are alike in this share one."""

    labels: dict[str, list[str]]
    procedure: Procedure
    is_whole: bool


@dataclass(slots=True, eq=False)
class Member:
    """A case among many."""

    id: str
    name: str
    metadata: Details
    duration: float
    created_at: float
    stamp: str
    outline: Outline
    is_live: bool


class Digests:
    def __init__(self, database: Database, timeline: Callable[[str], Timeline]) -> None:
        self._database, self._timeline = database, timeline

    def members(self, check: Callable[[], None] = lambda: None) -> list[Member]:
        """Every case, oldest first. Those whose evidence has changed are digested again, with `check` in between."""
        c = tables.cases.c
        own = and_(_c.case_id == c.id, _c.task == _ALL, _c.label == _ALL)
        columns = c.id, c.name, as_sql(c.metadata, Text), c.duration, c.created_at, c.revision, c.outcome
        query = select(*columns, _c.stamp, _c.content).outerjoin_from(tables.cases, tables.digests, own)
        with self._database.read() as connection:
            rows = connection.execute(query.where(c.id != LIBRARY_ID).order_by(c.created_at)).all()
        stamps = {case_id: _stamp(revision, duration) for case_id, _, _, duration, _, revision, *_ in rows}
        outlines = {case_id: content for case_id, *_, stamp, content in rows if stamp == stamps[case_id]}
        outdated = sorted(stamps.keys() - outlines.keys())
        for first in range(0, len(outdated), _BATCH):
            outlines |= self._renew({case_id: stamps[case_id] for case_id in outdated[first : first + _BATCH]}, check)
        return [
            Member(key, name, from_json(details), length, added, stamps[key], _outline(outlines[key]), state == "live")
            for key, name, details, length, added, _, state, *_ in rows
            if key in outlines
        ]

    def renew(self, case_id: str) -> None:
        """Digest a case whose evidence is complete, so that no question has to wait for that."""
        with suppress(BackendError, NotFoundError):  # Then the first question does it.
            with self._database.read() as connection:
                case = select_case(connection, case_id)
            self._renew({case_id: _stamp(case.revision, case.duration)}, lambda: None)

    def reader(self) -> Callable[[Member], Timeline]:
        """Gives members' timelines. The first use of a label reads it for all of them."""

        @cache
        def column(task: str, label: str) -> dict[str, tuple[str, str]]:
            query = select(_c.case_id, _c.stamp, _c.content).where(_c.task == task, _c.label == label)
            with self._database.read() as connection:
                return {case_id: (stamp, content) for case_id, stamp, content in connection.execute(query).all()}

        return lambda member: cast(Timeline, _Digested(member, column, self._timeline))

    def _renew(self, stamps: dict[str, str], check: Callable[[], None]) -> dict[str, str]:
        """Gives the outlines. A timeline that is newer than its stamp does no harm, as that stamp is out of date."""
        made = {}
        for case_id in stamps:
            check()
            with suppress(NotFoundError):
                made[case_id] = {key: to_json(content).decode() for key, content in _digest(self._timeline(case_id))}
        with self._database.write() as connection:
            for case_id, contents in made.items():
                with suppress(NotFoundError):
                    select_case(connection, case_id, lock=True)
                    connection.execute(delete(tables.digests).where(_c.case_id == case_id))
                    owner = {"case_id": case_id, "stamp": stamps[case_id]}
                    rows = [
                        owner | {"task": t, "label": label, "content": text} for (t, label), text in contents.items()
                    ]
                    connection.execute(insert(tables.digests), rows)
        return {case_id: contents[_ALL, _ALL] for case_id, contents in made.items()}


class _Digested:
    """Stands in for a timeline. Whatever a digest lacks, such as shapes' sources, comes from the real one."""

    def __init__(
        self,
        member: Member,
        column: Callable[[str, str], dict[str, tuple[str, str]]],
        timeline: Callable[[str], Timeline],
    ) -> None:
        self.duration, self.labels, self.procedure = member.duration, member.outline.labels, member.outline.procedure
        self._member, self._column, self._timeline = member, column, timeline
        self._lanes: dict[tuple[str, str], Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._timeline(self._member.id), name)

    def spans(self, task: str, state: CoverageState) -> Spans:
        content = self._content(task, _ALL)
        return self.__getattr__("spans")(task, state) if content is None else _states(content)[state]

    def lane(self, task: str, label: str) -> Any:
        if (task, label) not in self._lanes:
            content, case_id, timeline = self._content(task, label), self._member.id, self._timeline

            def real() -> Any:
                return timeline(case_id).lane(task, label)

            self._lanes[task, label] = real() if content is None else _DigestedLane(task, label, content, real)
        return self._lanes[task, label]

    def _content(self, task: str, label: str) -> str | None:
        stamp, content = self._column(task, label).get(self._member.id, ("", None))
        return content if stamp == self._member.stamp else None


class _DigestedLane:
    def __init__(self, task: str, label: str, content: str, real: Callable[[], Any]) -> None:
        self.task, self.label, self._real = task, label, real
        *parts, self._sources = from_json(content)
        self.seen, self.present, self.unsure, self.leaning = map(Spans.from_edges, parts)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real(), name)

    def source_at(self, time: float) -> str:
        return self._sources[max(bisect_right(self._sources, time, key=lambda each: each[0]) - 1, 0)][1]


def source_at(lane: Any, time: float) -> str:
    """The source that vouches for a member's lane at a time when it is present."""
    if isinstance(lane, _DigestedLane):
        return lane.source_at(time)
    return next(interval.source for interval in lane.intervals() if interval.end > time)


def _digest(timeline: Timeline) -> Iterator[tuple[tuple[str, str], Sequence[Any]]]:
    yield (_ALL, _ALL), (timeline.labels, astuple(timeline.procedure), is_whole(timeline))
    for task in timeline.labels:
        yield (task, _ALL), [timeline.spans(task, state).edges for state in _STATES]
        for lane in timeline.lanes(task):
            sources = [(next(run).start, source) for source, run in groupby(lane.intervals(), lambda each: each.source)]
            parts = (spans.edges for spans in (lane.seen, lane.present, lane.unsure, lane.leaning))
            yield (task, lane.label), [*parts, sources]


@lru_cache(maxsize=256)
def _outline(content: str) -> Outline:
    labels, procedure, whole = from_json(content)
    return Outline(labels, Procedure(*procedure), whole)


@lru_cache(maxsize=8)
def _states(content: str) -> dict[CoverageState, Spans]:
    return dict(zip(_STATES, map(Spans.from_edges, from_json(content)), strict=True))


def _stamp(revision: int, duration: float) -> str:
    return f"{_code()} {revision} {duration}"


@cache
def _code() -> str:
    """The modules that resolve a timeline. Any release may do that differently."""
    found = (file for package in ("memory_store", "perception") for file in files(package).iterdir())
    texts = sorted(file.read_bytes() for file in found if file.name.endswith((".py", ".toml")))
    return hashlib.sha256(b"".join(texts)).hexdigest()[:8]
