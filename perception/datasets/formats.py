"""The layouts that can be read, by name."""

import re
from pathlib import Path
from pkgutil import resolve_name

from perception.datasets.dataset import Dataset
from perception.datasets.label_files import find
from perception.datasets.plain import PLAIN_READERS, Given, Plain
from perception.errors import InputError

_PUBLIC = (
    "cholec80:Cholec80",
    "cholect:CholecT45",
    "cholect:CholecT50",
    "cholec80:CholecSeg8k",
    "cholec80:M2caiToolLocations",
    "endoscapes:Endoscapes",
    "robustmis:RobustMis",
    "gynsurg:GynSurg",
    "multibypass140:MultiBypass140",
    "psi_ava:PsiAva",
    "pitvis:PitVis",
    "endovis:EndoVis2017",
    "endovis:EndoVis2018",
    "autolaparo:AutoLaparo",
    "sar_rarp50:SarRarp50",
)
"""Each reader's module in this package, and its class. The first whose markers match a folder reads it."""

READERS: tuple[type[Dataset], ...] = tuple(resolve_name(f"{__package__}.{name}") for name in _PUBLIC)
FORMATS = (*(reader.format for reader in READERS), Plain.format, *PLAIN_READERS)


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


_BY_NAME = {_letters(name): reader for reader in READERS for name in (reader.format, *reader.aliases)}


def reader_named(name: str) -> type[Dataset] | None:
    return _BY_NAME.get(_letters(name))


def recognise(folder: Path, given: Given | None = None, *, near: bool = False) -> Dataset | None:
    """The dataset in a folder, known by the folder's name or else by the files in it.

    With `near`, label files do not count if they lie in subfolders that could each be a dataset.
    """
    if public := _public(folder):
        return public
    plain = Plain(folder, given=given)
    return plain if plain.has_label_files(near=near or holds_public(folder)) else None


def holds_public(folder: Path) -> bool:
    return any(path.is_dir() and reader_named(path.name) for path in find(folder, "*"))


def _public(folder: Path) -> Dataset | None:
    if reader := reader_named(folder.name):
        return reader(folder)
    return next((reader(folder) for reader in READERS if reader.recognises(folder)), None)


def open_dataset(format: str | None, root: Path, given: Given | None = None) -> Dataset:
    """The dataset at `root`, in any format if none is named. A public one may also be in a subfolder of its name."""
    plain = {_letters(name): name for name in PLAIN_READERS} | dict.fromkeys(("", "plain", "csv", "xlsx"))
    reader = reader_named(format or "")
    if not reader and _letters(format or "") not in plain:
        raise InputError(f"There is no format {format!r}. The formats are {', '.join(FORMATS)}.")
    if not root.exists():
        raise InputError(f"{root} does not exist.")
    if not format and root.is_dir():
        reader = type(public) if (public := _public(root)) else None
        if not reader and holds_public(root):
            raise InputError(f"{root} holds several datasets. Give the folder of one, or its --format.")
    if not reader:
        return Plain(root, given=given, only=plain[_letters(format or "")])
    if given and (given.fps or given.skip):
        raise InputError(f"--fps and --skip are for your own label files. {reader.format} is read as it is published.")
    if not root.is_dir():
        raise InputError(f"{root} is a file. Give the folder of the whole {reader.format} dataset.")
    named = [path for path in find(root, "*") if path.is_dir() and reader_named(path.name) is reader]
    return reader(named[0] if named and not reader(root).videos() else root)
