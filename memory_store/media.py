"""Stored footage, in a folder or on S3-compatible storage."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from perception.errors import BackendError, InputError, SurgEyeError

_BLOCK = 8 * 2**20


class Media:
    """Files by key. A key is `CASE_ID/NAME`, and is never made from a user's file name."""

    def __init__(self, url: str) -> None:
        try:
            self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ValueError, ImportError) as error:
            raise InputError(f"The storage URL should be a folder or s3://BUCKET/PREFIX: {error}") from error

    def put(self, key: str, content: BinaryIO) -> None:
        """Stream a file in. It appears whole or not at all."""
        with self._errors():
            if path := self.local_path(key):
                path.parent.mkdir(parents=True, exist_ok=True)
                _copy_whole(content, path)
            else:
                target = self._files.open(self._path(key), "wb", autocommit=False)
                try:
                    with target:
                        shutil.copyfileobj(content, target, _BLOCK)
                except BaseException:
                    target.discard()
                    raise
                target.commit()

    def open(self, key: str) -> BinaryIO:
        """A seekable file."""
        with self._errors():
            return self._files.open(self._path(key), "rb", block_size=_BLOCK)

    def exists(self, key: str) -> bool:
        with self._errors():
            return self._files.exists(self._path(key))

    def size(self, key: str) -> int:
        with self._errors():
            return self._files.size(self._path(key))

    def local_path(self, key: str) -> Path | None:
        """Where the file is on this machine; None on remote storage."""
        return Path(self._path(key)) if isinstance(self._files, LocalFileSystem) else None

    def delete_case(self, case_id: str) -> None:
        with self._errors(), suppress(FileNotFoundError):
            self._files.rm(self._path(case_id), recursive=True)

    def _path(self, key: str) -> str:
        return f"{self._root.rstrip('/')}/{key}"

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except SurgEyeError:
            raise
        except Exception as error:  # Each fsspec backend raises its own client's exceptions.
            raise BackendError(f"Media storage is unavailable: {error}") from error


def _copy_whole(content: BinaryIO, path: Path) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".partial", delete=False) as partial:
        try:
            shutil.copyfileobj(content, partial, _BLOCK)
            partial.flush()
            os.fsync(partial.fileno())
            Path(partial.name).replace(path)
        finally:
            Path(partial.name).unlink(missing_ok=True)
