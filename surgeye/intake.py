"""Turns files into a case, or into an error and nothing else."""

import hashlib
import io
import json
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

from agent.deadline import AbandonedError
from memory_store.cases import Case
from memory_store.media import Media
from memory_store.store import Store
from perception.errors import InputError, NotFoundError, TooLargeError
from perception.media import Recording
from perception.media.dicom import HEAD_BYTES, is_dicom
from perception.media.strip import stripped
from perception.procedure_names import typed_procedure

MAX_PARTS = 10_000
MAX_NAME = 255


class Intake:
    """Takes the parts of one recording in order, as streams, and stores each as it arrives."""

    def __init__(self, store: Store, case_id: str, max_bytes: int) -> None:
        self.case_id = case_id
        self.duplicate_of: str | None = None
        """After `finish`, the case that had this footage already, under any name."""
        self._store, self._max_bytes, self._size = store, max_bytes, 0
        self._names: list[str] = []
        self._digests: list[str] = []

    def add(self, name: str, content: IO[bytes]) -> None:
        if len(self._names) == MAX_PARTS:
            raise TooLargeError(f"A recording can have at most {MAX_PARTS:,} parts.")
        name, digest, before = display_name(name), hashlib.sha256(), self._size

        def watch(data: bytes) -> None:
            if not data and self._size == before:
                raise InputError(f"Cannot read {name}: the file is empty.")
            digest.update(data)
            self._size += len(data)
            check_bytes(self._size, self._max_bytes)

        stream = _Watched(content, watch)
        with stripped(stream, name) if is_dicom(stream.head) else nullcontext(stream) as kept:
            self._store.media.put(part_key(self.case_id, len(self._names)), kept)
        self._names.append(name)
        self._digests.append(digest.hexdigest())

    def finish(self, procedure: str | None = None, abandoned: threading.Event | None = None) -> Case:
        """The new case, or the one that was made from the same files before. If `abandoned` is set, nothing is kept."""
        keys = [part_key(self.case_id, index) for index in range(len(self._names))]
        recording = open_recording(self._store, keys, self._names)
        procedure = typed_procedure(procedure)
        fingerprint = _fingerprint(self._digests, self._names[0], procedure)
        for twin in self._store.cases.with_footage(fingerprint):
            self._mend(twin, keys)
            self.duplicate_of = twin.id
        if abandoned and abandoned.is_set():
            raise AbandonedError("The upload was dropped, because its client left.")
        case = Case(
            id=self.case_id,
            name=self._names[0],
            procedure=procedure,
            duration=recording.duration,
            width=recording.width,
            height=recording.height,
            parts=keys,
            fingerprint=fingerprint,
        )
        case = self._store.uploads.commit(case)
        if case.id != self.case_id:
            self.duplicate_of = case.id
        return case

    def _mend(self, twin: Case, keys: Sequence[str]) -> None:
        """Give a case of the same footage the parts that it has lost, wholly or in part."""
        media = self._store.media
        for key, its_key in zip(keys, twin.parts, strict=True):
            if not media.exists(its_key) or media.size(its_key) != media.size(key):
                with media.open(key) as file:
                    media.put(its_key, file)
        try:
            self._store.cases.get(twin.id)
        except NotFoundError:  # Deleted meanwhile.
            media.delete_case(twin.id)


def part_key(case_id: str, index: int) -> str:
    return f"{case_id}/part-{index}"


@contextmanager
def receive(store: Store, max_bytes: int) -> Iterator[Intake]:
    with store.uploads.begin() as case_id:
        yield Intake(store, case_id, max_bytes)


def find_case(store: Store, paths: Sequence[Path], procedure: str | None, max_bytes: int) -> Case | None:
    """The case that these files made before, if it still has them. It refuses bad files before any is copied."""
    Recording.open(paths)
    check_bytes(sum(path.stat().st_size for path in paths), max_bytes)
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    fingerprint = _fingerprint(digests, display_name(paths[0].name), typed_procedure(procedure))
    known = next(iter(store.cases.with_fingerprint(fingerprint)), None)
    return known if known and all(map(partial(_is_stored, store.media), known.parts, paths)) else None


def name_procedure(store: Store, case: Case, text: str | None) -> Case:
    """From now on, it is the case that its files make under that procedure."""
    procedure, fingerprint = typed_procedure(text), case.fingerprint
    if case.parts and fingerprint:
        fingerprint = _named(fingerprint.partition(":")[0], case.name, procedure)
    return store.cases.name_procedure(case.id, procedure, fingerprint)


def open_recording(
    store: Store, keys: Sequence[str], names: Sequence[str] = (), hwaccel: str | None = None
) -> Recording:
    return Recording.open([partial(store.media.open, key) for key in keys], names, hwaccel)


def display_name(name: str) -> str:
    """A file's name as text to show. It never becomes part of a path."""
    name = os.fsencode(re.split(r"[/\\]", name)[-1]).decode(errors="replace")
    return re.sub(r"[\x00-\x1f\x7f]", " ", name).strip()[:MAX_NAME] or "recording"


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"The upload is larger than the limit of {limit / 10**9:g} GB (SURGEYE_MAX_UPLOAD).")


def _is_stored(media: Media, key: str, path: Path) -> bool:
    """A file is stored whole, but a DICOM file must not be."""
    with path.open("rb") as file:
        whole = not is_dicom(file.read(HEAD_BYTES))
    return media.exists(key) and (media.size(key) == path.stat().st_size) == whole


def _fingerprint(digests: Sequence[str], name: str, procedure: str | None) -> str:
    """The hash of the footage, then that of what the user called it."""
    return _named(_hash(digests), name, procedure)


def _named(footage: str, name: str, procedure: str | None) -> str:
    return f"{footage}:{_hash((name, procedure))[:16]}"


def _hash(item: object) -> str:
    return hashlib.sha256(json.dumps(item).encode()).hexdigest()


class _Watched(io.BytesIO):
    """Shows a stream's bytes to `watch` as they arrive. Its `head` can be looked at before it is read."""

    def __init__(self, content: IO[bytes], watch: Callable[[bytes], None]) -> None:
        self._content, self._watch, self.head = content, watch, b""
        while len(self.head) < HEAD_BYTES and (data := self._next(HEAD_BYTES)):
            self.head += data

    def read(self, size: Any = -1) -> bytes:
        head, self.head = self.head, b""
        return head or self._next(size)

    def _next(self, size: int) -> bytes:
        data = self._content.read(size)
        self._watch(data)
        return data
