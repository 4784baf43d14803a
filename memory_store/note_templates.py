"""The templates for operative notes that users have saved. They belong to no case."""

from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects import postgresql, sqlite

from memory_store.database import Database
from memory_store.tables import note_templates as _table


def saved(database: Database) -> dict[str, str]:
    """Each one's text, by name."""
    with database.read() as connection:
        return {row.name: row.text for row in connection.execute(select(_table))}


def save(database: Database, name: str, text: str) -> None:
    with database.write() as connection:
        statement = _insert(connection).values(name=name, text=text)
        connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_={"text": text}))


def remove(database: Database, name: str) -> None:
    with database.write() as connection:
        connection.execute(delete(_table).where(_table.c.name == name))


def copy_note_templates(source: Connection, target: Connection) -> None:
    """Those that the target lacks. Its own stay as they are."""
    for row in source.execute(select(_table)).mappings().all():
        target.execute(_insert(target).values(**row).on_conflict_do_nothing())


def _insert(connection: Connection) -> postgresql.Insert | sqlite.Insert:
    return postgresql.insert(_table) if connection.dialect.name == "postgresql" else sqlite.insert(_table)
