"""Copies rows from one database to another, of either kind."""

from typing import Any

from sqlalchemy import Column, Connection, Table, func, insert, select

from memory_store import tables
from memory_store.ownership import case_tables, of_case

_BATCH = 500


def case_ids(connection: Connection) -> list[str]:
    """Oldest first."""
    return list(connection.scalars(select(tables.cases.c.id).order_by(tables.cases.c.created_at)))


def copy_case(source: Connection, target: Connection, case_id: str) -> None:
    """Rows keep their ids, unless another case of the target has taken them."""
    moved: dict[Any, dict[Any, Any]] = {}
    for table in case_tables():
        numbered = table.autoincrement_column if target.dialect.name == "postgresql" else None
        if numbered is not None:
            target.exec_driver_sql(f"LOCK TABLE {table.name} IN EXCLUSIVE MODE")
        if table is not tables.cases and "id" in table.c:
            moved[table.c.id] = _free_ids(source, target, table, case_id)
        changes = {c.name: ids for c in table.c for key, ids in moved.items() if c is key or c.references(key)}
        rows = source.execute(select(table).where(of_case(table, case_id)).execution_options(yield_per=_BATCH))
        for batch in rows.mappings().partitions():
            copies = [
                {**row, **{name: ids.get(row[name], row[name]) for name, ids in changes.items()}} for row in batch
            ]
            target.execute(insert(table), copies)
        if numbered is not None:
            _advance(target, numbered)


def copy_lasting_markers(source: Connection, target: Connection) -> None:
    """Those with a prefix stand for some process's work in progress, which means nothing elsewhere."""
    name = tables.markers.c.name
    for marker in set(source.scalars(select(name).where(~name.contains(":")))) - set(target.scalars(select(name))):
        target.execute(insert(tables.markers).values(name=marker))


def _free_ids(source: Connection, target: Connection, table: Table, case_id: str) -> dict[Any, Any]:
    ids = source.scalars(select(table.c.id).where(of_case(table, case_id))).all()
    batches = (ids[first : first + _BATCH] for first in range(0, len(ids), _BATCH))
    taken = [each for batch in batches for each in target.scalars(select(table.c.id).where(table.c.id.in_(batch)))]
    if taken and table.autoincrement_column is not None:  # All move, since their order says which is the newest.
        last = target.execute(select(func.max(table.c.id))).scalar_one()
        return {old: new for new, old in enumerate(sorted(ids), last + 1)}
    return {old: f"{old}-{case_id}" for old in taken}


def _advance(connection: Connection, column: Column[int]) -> None:
    """PostgreSQL's counter does not notice ids that it did not hand out."""
    counter = func.pg_get_serial_sequence(column.table.name, column.name)
    highest = select(func.max(column)).scalar_subquery()
    connection.execute(select(func.setval(counter, func.greatest(highest, func.nextval(counter)))))
