"""Stored footage, in a folder or on S3-compatible storage."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from perception.errors import BackendError, InputError, SurgEyeError

_READ_BLOCK = 4 * 2**20
_WRITE_BLOCK = 16 * 2**20
"""S3 allows 10,000 blocks a file, which makes 160 GB."""
_S3_OPTIONS = {"use_listings_cache": False, "config_kwargs": {"retries": {"total_max_attempts": 2}, "read_timeout": 60}}


class MissingMediaError(BackendError):
    """The storage works, and a case's file is not in it."""


class Media:
    """Files by key. A key is `CASE_ID/NAME`, and is never made from a user's file name."""

    def __init__(self, url: str) -> None:
        options = _S3_OPTIONS if url.startswith("s3://") else {}
        try:
            self._files, self._root = fsspec.url_to_fs(url, skip_instance_cache=True, **options)
        except (ValueError, ImportError) as error:
            raise InputError(f"The storage URL should be a folder or s3://BUCKET/PREFIX: {error}") from error
        if options:
            self._files.retries = 2  # Jobs retry by themselves, and a request should hear of an outage at once.

    def put(self, key: str, content: IO[bytes]) -> None:
        """Stream a file in. It appears whole or not at all."""
        with _errors():
            if path := self.local_path(key):
                path.parent.mkdir(parents=True, exist_ok=True)
                _copy_whole(content, path)
                return
            target = self._files.open(self._path(key), "wb", block_size=_WRITE_BLOCK)
            try:
                shutil.copyfileobj(content, target, 2**20)
                target.close()
            except BaseException:
                target.closed = True  # Or collecting it would store what there is.
                with suppress(Exception):
                    target.discard()
                raise

    def open(self, key: str) -> BinaryIO:
        """A seekable file."""
        with _errors(), _expected():
            if path := self.local_path(key):
                return path.open("rb")
            return io.BufferedReader(_Remote(self._files.open(self._path(key), "rb", block_size=_READ_BLOCK)))

    def exists(self, key: str) -> bool:
        with _errors():
            return self._files.exists(self._path(key))

    def size(self, key: str) -> int:
        with _errors(), _expected():
            return self._files.size(self._path(key))

    def folders(self) -> list[str]:
        with _errors(), suppress(FileNotFoundError):
            return [path.rstrip("/").rpartition("/")[2] for path in self._files.ls(self._root, detail=False)]
        return []

    def local_path(self, key: str) -> Path | None:
        """Where the file is on this machine; None on remote storage."""
        return Path(self._path(key)) if isinstance(self._files, LocalFileSystem) else None

    def delete_case(self, case_id: str) -> None:
        self.delete_folder(case_id)

    def delete_folder(self, key: str) -> None:
        with _errors(), suppress(FileNotFoundError):
            self._files.rm(self._path(key), recursive=True)

    def _path(self, key: str) -> str:
        return f"{self._root.rstrip('/')}/{key}"


class _Remote(io.RawIOBase):
    """Reports an outage in mid-file as one, so that no reader takes it for damage in the footage."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        with _errors():
            return self._file.readinto(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


@contextmanager
def _errors() -> Iterator[None]:
    try:
        yield
    except SurgEyeError:
        raise
    except Exception as error:  # Each fsspec backend raises its own client's exceptions.
        cause = getattr(error, "strerror", None) or error  # Without the path, which is the server's own business.
        raise BackendError(f"Media storage is unavailable: {cause}") from error


@contextmanager
def _expected() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise MissingMediaError("This case's footage is missing. Upload the same file again to restore it.") from error


def _copy_whole(content: IO[bytes], path: Path) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".partial", delete=False) as partial:
        try:
            shutil.copyfileobj(content, partial, 2**20)
            partial.flush()
            os.fsync(partial.fileno())
            Path(partial.name).replace(path)
        finally:
            Path(partial.name).unlink(missing_ok=True)
