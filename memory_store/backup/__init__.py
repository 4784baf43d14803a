"""Backups: a folder with a SQLite file, the footage and their checksums, whatever the store runs on."""

from memory_store.backup.make import make_backup
from memory_store.backup.manifest import Manifest, check_backup
from memory_store.backup.restore import Restored, restore_backup

__all__ = ["Manifest", "Restored", "check_backup", "make_backup", "restore_backup"]
