"""Reading boxes and masks, from whichever source decides each moment."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, null, select

from memory_store import tables
from memory_store.lanes import Lane
from perception.evidence import Shape
from perception.spans import Spans

_c = tables.shapes.c
_SEPARATE_QUERIES = 32


def select_shapes(connection: Connection, lane: Lane, within: Spans, masks: bool, unsure: bool) -> list[Shape]:
    """What is `unsure` is every shape of the unsure time, and the doubtful further boxes of the rest."""
    columns = _c.x1, _c.y1, _c.x2, _c.y2, _c.score, _c.track, _c.mask if masks else null(), _c.area, _c.unsure
    found = [
        Shape(lane.task, lane.label, start, end, (x1, y1, x2, y2), score, track, mask, area, doubtful, margin)
        for in_unsure_time in {False, unsure}
        for spread, wanted, rows in _rows(connection, lane, within, columns, in_unsure_time)
        for start, end, x1, y1, x2, y2, score, track, mask, area, doubtful in rows
        if (in_unsure_time or doubtful == unsure) and (start in wanted or wanted.within(start, end))
        for margin in [round(spread * (1 - score), 4)]
    ]
    return sorted(found, key=lambda shape: shape.start)


def _rows(
    connection: Connection, lane: Lane, within: Spans, columns: Sequence[Any], unsure: bool
) -> Iterator[tuple[float, Spans, Sequence[Any]]]:
    """By source: its spread, the time that it decides, and (start, end, *columns) of at least the samples in it."""
    confirmed = Spans()
    for verdict in lane.verdicts:
        wanted = (verdict.unsure if unsure else verdict.present) & within
        if confirmed:
            found = confirmed & Spans((finding.start, finding.end) for finding in verdict.findings)
            wanted, confirmed = wanted | found, confirmed - found
        own = _c.source_id == verdict.source.id, _c.task == lane.task, _c.label == lane.label
        rows: list[Any] = []
        done = -1.0
        for start, end in wanted if len(wanted) <= _SEPARATE_QUERIES else [(wanted.start, wanted.end)]:
            # A sample that starts before the window can still reach into it.
            earlier = select(_c.start).where(*own, _c.start <= start).order_by(_c.start.desc()).limit(1)
            first = max(connection.scalar(earlier) or 0, done)
            query = select(_c.start, _c.end, *columns).where(*own, _c.start >= first, _c.start < end)
            rows += connection.execute(query).all()
            done = end
        if verdict.source.kind != "pack":  # Where people say only that it is there, it keeps the shapes under them.
            confirmed |= wanted - Spans((start, end) for start, end, *_ in rows)
        yield verdict.label.spread, wanted, rows
