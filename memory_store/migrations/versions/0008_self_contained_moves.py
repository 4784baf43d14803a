"""A move of a boundary repeats the earlier moves that it adjoins, so that undoing those leaves no extra phase.

No timeline changes, as each move takes on only what already lay under it.
"""

import re
from collections import defaultdict

import sqlalchemy as sa
from alembic import op

from perception.spans import Spans

revision = "0008"
down_revision = "0007"

_MOVE = re.compile(r"(Start|End) of .* (moved from|set to) \d")
_SPAN = "source_id", "task", "label", "start", "end"
_sources = sa.table("sources", *map(sa.column, ("id", "case_id", "kind", "name")))
_coverage = sa.table("coverage", *map(sa.column, (*_SPAN, "state")))
_findings = sa.table("findings", *map(sa.column, (*_SPAN, "score")))

ByLabel = dict[tuple[str, str], Spans]


def upgrade() -> None:
    c = _sources.c
    rows = op.get_bind().execute(sa.select(c.case_id, c.id, c.name).where(c.kind == "correction").order_by(c.id))
    by_case = defaultdict(list)
    for case_id, source_id, name in rows.all():
        by_case[case_id].append((source_id, bool(_MOVE.match(name))))
    for corrections in by_case.values():
        _restate(corrections)


def _restate(corrections: list[tuple[int, bool]]) -> None:
    present: ByLabel = defaultdict(Spans)
    moved: ByLabel = defaultdict(Spans)
    for source_id, is_move in corrections:
        stated, found = _read(_coverage, source_id), _read(_findings, source_id)
        for key, spans in stated.items():
            present[key] = (present[key] - spans) | found[key]
        for key, spans in stated.items() if is_move else ():
            moved[key] |= spans
            around = Spans(run for run in moved[key] if spans.within(*run)) - spans
            _write(_coverage, source_id, key, around, state="seen")
            _write(_findings, source_id, key, around & present[key], score=1.0)


def _read(table: sa.TableClause, source_id: int) -> ByLabel:
    found: ByLabel = defaultdict(Spans)
    for row in op.get_bind().execute(sa.select(table).where(table.c.source_id == source_id)):
        found[row.task, row.label] |= Spans.of(row.start, row.end)
    return found


def _write(table: sa.TableClause, source_id: int, key: tuple[str, str], spans: Spans, **rest: object) -> None:
    for span in spans:
        op.get_bind().execute(
            sa.insert(table).values(**dict(zip(_SPAN, (source_id, *key, *span), strict=True)), **rest)
        )
