"""Reads and writes a pack's files."""

import hashlib
from pathlib import Path

from safetensors.torch import load, save
from torch import Tensor

from perception.errors import InputError
from perception.manifest import MANIFEST, Manifest


def weights_file(pack: Path, name: str) -> Path:
    return pack / f"{name}.safetensors"


def read_weights(pack: Path, name: str, sha256: str) -> dict[str, Tensor]:
    """Refuses weights that the manifest does not vouch for, as evidence is stored under the manifest's identity."""
    path = weights_file(pack, name)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"The pack is incomplete: cannot read {path} ({error.strerror}).") from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise InputError(f"{path} is damaged, or belongs to another pack: its checksum is not the manifest's.")
    return load(content)


def write_weights(pack: Path, name: str, tensors: dict[str, Tensor]) -> str:
    """Store tensors at half precision, and return the file's checksum."""
    halved = {key: value.half() if value.is_floating_point() else value for key, value in tensors.items()}
    content = save({key: value.cpu().contiguous() for key, value in halved.items()})
    write_whole(weights_file(pack, name), content)
    return hashlib.sha256(content).hexdigest()


def write_manifest(pack: Path, manifest: Manifest) -> None:
    write_whole(pack / MANIFEST, manifest.model_dump_json(indent=1).encode() + b"\n")


def write_whole(path: Path, content: bytes) -> None:
    """A run that is killed leaves the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
