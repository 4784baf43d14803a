"""The store, with what servers and workers need to share it."""

from memory_store.locks import Locks
from memory_store.runs import Runs
from memory_store.store import Store
from memory_store.uploads import Uploads
from memory_store.workers import Workers


class SharedStore(Store):
    def __init__(self, database_url: str, storage_url: str) -> None:
        super().__init__(database_url, storage_url)
        self.locks = Locks(self.database)
        self.runs = Runs(self.database)
        self.uploads = Uploads(self.database, self.media, self.locks)
        self.workers = Workers(self.database, self.locks)

    def delete_case(self, case_id: str) -> None:
        super().delete_case(case_id)
        if self.database.engine.dialect.name == "sqlite":  # Its log would keep the rows until they are overwritten.
            with self.database.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
