"""Where the database and the storage disagree."""

import re

from sqlalchemy import select

from memory_store import tables
from memory_store.store import Store


def lacking_footage(store: Store) -> list[str]:
    return [case.id for case in store.cases.list() if not all(map(store.media.exists, case.parts))]


def stray_footage(store: Store) -> list[str]:
    """Folders of no case, such as of one that is newer than the backup from which the database came."""
    folders = [name for name in store.media.folders() if re.fullmatch(r"[0-9a-f]{16}", name)]
    with store.database.read() as connection:
        known = set(connection.scalars(select(tables.cases.c.id)))
        known |= {name.partition(":")[2] for name in connection.scalars(select(tables.markers.c.name))}  # Under way.
    return [name for name in folders if name not in known and store.media.exists(f"{name}/part-0")]
