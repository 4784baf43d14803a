"""A backup's list of contents. It is written last, so a folder without one is no backup."""

import hashlib
from pathlib import Path
from typing import IO, Annotated, Literal

from pydantic import BaseModel, StringConstraints, ValidationError

from perception.errors import InputError

MANIFEST, DATABASE, MEDIA = "backup.json", "surgeye.db", "media"


class Manifest(BaseModel):
    format: Literal[1] = 1
    created_at: float
    cases: list[str]
    lacking_footage: list[str]
    """Cases whose footage was missing from the store."""
    database: str
    footage: dict[Annotated[str, StringConstraints(pattern=r"^\w+/[\w-]+$")], str]
    """SHA-256 checksums, of the database and by media key."""


def checksum(file: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while data := file.read(2**20):
        digest.update(data)
    return digest.hexdigest()


def check_backup(folder: Path) -> Manifest:
    """Read every file, and raise an InputError that names the first that is missing or has changed."""
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not a finished backup: it has no {MANIFEST}.") from None
    except ValidationError:
        raise InputError(f"{folder / MANIFEST} is damaged, or from a newer SurgEye.") from None
    files = {DATABASE: manifest.database} | {f"{MEDIA}/{key}": digest for key, digest in manifest.footage.items()}
    for name, digest in files.items():
        if not (folder / name).is_file():
            raise InputError(f"The backup is incomplete: {folder / name} is missing.")
        with (folder / name).open("rb") as file:
            if checksum(file) != digest:
                raise InputError(f"The backup is damaged: {folder / name} has changed since it was made.")
    return manifest
