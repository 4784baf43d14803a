"""The same footage under another name or procedure is another case, but need not be analysed again."""

from sqlalchemy import Table, exists, insert, literal, select

from memory_store import tables
from memory_store.cases import select_case
from memory_store.database import Database
from memory_store.sources import Source


def borrow_outputs(database: Database, source: Source) -> None:
    """For tasks that a source has not begun, copy the per-frame outputs of its pack from a case with equal footage."""
    cases, sources, outputs = tables.cases.c, tables.sources.c, tables.outputs.c
    with database.write() as connection:
        footage = str(select_case(connection, source.case_id, lock=True).fingerprint).partition(":")[0]
        twins = select(sources.id).join_from(tables.sources, tables.cases)
        twins = twins.where(cases.fingerprint.startswith(f"{footage}:"), sources.name == source.name)
        # Locking the twin's case keeps its outputs and masks in step while they are copied.
        twins = twins.where(sources.id < source.id).order_by(cases.progress.desc()).with_for_update(of=tables.cases)
        for twin in connection.scalars(twins).all():
            for task in source.labels:
                if connection.scalar(select(exists().where(outputs.source_id == source.id, outputs.task == task))):
                    continue
                for table, *only in ((tables.outputs,), (tables.shapes, tables.shapes.c.mask.is_not(None))):
                    rows = select(literal(source.id), *_payload(table))
                    rows = rows.where(table.c.source_id == twin, table.c.task == task, *only)
                    connection.execute(insert(table).from_select([table.c.source_id, *_payload(table)], rows))


def _payload(table: Table) -> list:
    return [column for column in table.c if column.name != "source_id"]
