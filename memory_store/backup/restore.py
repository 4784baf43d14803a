"""Puts what a backup holds into a store, and overwrites none of the store's own rows."""

import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL

from memory_store.backup.manifest import DATABASE, MEDIA, Manifest, checksum
from memory_store.backup.rows import case_ids, copy_case, copy_lasting_markers
from memory_store.cases import LIBRARY_ID, Cases, has_library
from memory_store.database import Database
from memory_store.media import Media
from memory_store.note_templates import copy_note_templates
from memory_store.store import Store


@dataclass
class Restored:
    added: list[str] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)
    """Cases that the store had, but whose footage was missing or had changed."""
    untouched: list[str] = field(default_factory=list)


def restore_backup(
    store: Store, folder: Path, manifest: Manifest, progress: Callable[[float], None] = lambda share: None
) -> Restored:
    """Each case appears whole, so the store may be in use, and a restore that was cut off can be run again."""
    store.deletions.sweep()  # Or an unfinished one would take the restored case's footage.
    restored = Restored()
    with TemporaryDirectory() as scratch:
        # Opening a database migrates it, and the backup must stay as it is.
        path = shutil.copyfile(folder / DATABASE, Path(scratch, DATABASE))
        with closing(Database(URL.create("sqlite", database=str(path)))) as copy:
            with copy.read() as source, store.database.write() as target:
                copy_lasting_markers(source, target)
                copy_note_templates(source, target)
            cases = Cases(copy).list()[::-1]
            for done, case in enumerate(cases):
                progress(done / len(cases))
                keys = [key for key in case.parts if key in manifest.footage]
                wanted = [key for key in keys if not _has(store.media, key, manifest.footage[key])]
                for key in wanted:
                    with (folder / MEDIA / key).open("rb") as file:
                        store.media.put(key, file)
                with copy.read() as source, store.database.write() as target:
                    if case.id in case_ids(target):
                        (restored.mended if wanted else restored.untouched).append(case.id)
                    else:
                        copy_case(source, target, case.id)
                        restored.added.append(case.id)
            with copy.read() as source, store.database.write() as target:
                if has_library(source) and not has_library(target):
                    copy_case(source, target, LIBRARY_ID)
    progress(1)
    return restored


def _has(media: Media, key: str, digest: str) -> bool:
    if not media.exists(key):
        return False
    with media.open(key) as file:
        return checksum(file) == digest
