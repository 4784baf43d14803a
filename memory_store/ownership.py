"""Which rows belong to a case. It is read off the foreign keys, so a new table is deleted and backed up like any."""

from sqlalchemy import ColumnElement, ForeignKey, Table, select

from memory_store import tables


def case_tables() -> list[Table]:
    """`cases` and every table whose rows go with a case, owners first."""
    return [table for table in tables.metadata.sorted_tables if table is tables.cases or _owner(table) is not None]


def of_case(table: Table, case_id: str) -> ColumnElement[bool]:
    """It holds even when the case's own row is gone."""
    if (key := _owner(table)) is None:
        return table.c.id == case_id
    if key.column.table is tables.cases:
        return key.parent == case_id
    return key.parent.in_(select(key.column).where(of_case(key.column.table, case_id)))


def _owner(table: Table) -> ForeignKey | None:
    return next((key for column in table.c for key in column.foreign_keys if key.ondelete == "CASCADE"), None)
