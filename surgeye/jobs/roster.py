"""Which workers are alive. DBOS knows whose a job is, but not whether that worker still runs."""

from sqlalchemy import delete, insert, select

from memory_store import tables
from memory_store.locks import Lock
from memory_store.store import Store

_PREFIX = "worker:"
_name = tables.markers.c.name


class Roster:
    """A worker holds a lock for as long as it lives, so its death is seen at once and needs no timeout."""

    def __init__(self, store: Store) -> None:
        self._database, self._locks = store.database, store.locks

    def lock(self, worker_id: str) -> Lock:
        return self._locks.lock(_PREFIX + worker_id)

    def announce(self, worker_id: str) -> None:
        """List a worker that holds its lock, and forget the dead."""
        listed = self._listed()
        if worker_id not in listed:
            dead = [_PREFIX + other for other in listed if not self.is_alive(other)]
            with self._database.write() as connection:
                connection.execute(delete(tables.markers).where(_name.in_(dead)))
                connection.execute(insert(tables.markers).values(name=_PREFIX + worker_id))

    def is_alive(self, worker_id: str) -> bool:
        return self._locks.is_held(_PREFIX + worker_id)

    def alive(self) -> list[str]:
        return [worker_id for worker_id in self._listed() if self.is_alive(worker_id)]

    def _listed(self) -> list[str]:
        with self._database.read() as connection:
            names = connection.scalars(select(_name).where(_name.startswith(_PREFIX)))
            return [name.removeprefix(_PREFIX) for name in names]
