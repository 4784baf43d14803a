"""Makes a backup of a store that is in use."""

import hashlib
import io
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from sqlalchemy import URL, delete

from memory_store import tables
from memory_store.backup.manifest import DATABASE, MANIFEST, MEDIA, Manifest, check_backup, checksum
from memory_store.backup.rows import case_ids, copy_case, copy_lasting_markers
from memory_store.cases import Cases
from memory_store.database import Database
from memory_store.media import Media
from memory_store.note_templates import copy_note_templates
from memory_store.store import Store
from perception.errors import BackendError, InputError


def make_backup(store: Store, folder: Path, progress: Callable[[float], None] = lambda share: None) -> Manifest:
    """The rows are those of one moment. A failure leaves the folder empty."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Name a new one.")
    store.database.check()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        (folder / DATABASE).touch(0o600)
        (folder / MEDIA).mkdir(0o700)
        manifest = _fill(store, folder, progress)
        (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
        return check_backup(folder)
    except BaseException:
        shutil.rmtree(folder / MEDIA, ignore_errors=True)
        for path in (folder / MANIFEST, *folder.glob(f"{DATABASE}*")):
            path.unlink(missing_ok=True)
        raise


def _fill(store: Store, folder: Path, progress: Callable[[float], None]) -> Manifest:
    began, media = time.time(), Media(str(folder / MEDIA))
    with closing(Database(URL.create("sqlite", database=str(folder / DATABASE)))) as copy:
        with store.database.read() as source:
            for case_id in case_ids(source):
                with copy.write() as target:
                    copy_case(source, target, case_id)
            with copy.write() as target:
                copy_lasting_markers(source, target)
                copy_note_templates(source, target)
        cases, footage, lacking = Cases(copy).list(), {}, []
        for done, case in enumerate(cases):
            progress(done / len(cases))
            for key in case.parts:
                if digest := _copy_file(store.media, media, key):
                    footage[key] = digest
            if not footage.keys() >= set(case.parts):
                lacking.append(case.id)
        # A case that was deleted while its footage waited its turn is left out.
        for case_id in set(lacking) - {case.id for case in store.cases.list()}:
            with copy.write() as target:
                target.execute(delete(tables.cases).where(tables.cases.c.id == case_id))
            media.delete_case(case_id)
            lacking.remove(case_id)
        kept = [case.id for case in Cases(copy).list()]
        copy.check(thorough=True)
    progress(1)
    footage = {key: digest for key, digest in footage.items() if media.exists(key)}
    with (folder / DATABASE).open("rb") as file:
        return Manifest(created_at=began, cases=kept, lacking_footage=lacking, database=checksum(file), footage=footage)


def _copy_file(source: Media, target: Media, key: str) -> str | None:
    """The checksum of what was read, so that the last check tests the copy. None if the file is missing."""
    try:
        with source.open(key) as file:
            target.put(key, summed := _Summed(file))
    except BackendError:
        if source.exists(key):
            raise
        return None
    return summed.digest.hexdigest()


class _Summed(io.BytesIO):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.digest = file, hashlib.sha256()

    def read(self, size: Any = -1) -> bytes:
        data = self._file.read(size)
        self.digest.update(data)
        return data
