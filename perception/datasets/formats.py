"""The layouts that can be read, by name."""

import re
from pathlib import Path
from pkgutil import resolve_name

from perception.datasets.dataset import Dataset
from perception.datasets.label_files import find
from perception.datasets.plain import Coco, Frames, Intervals, Masks, Plain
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
PLAIN_READERS: tuple[type[Dataset], ...] = (Plain, Coco, Masks, Frames, Intervals)
FORMATS = tuple(reader.format for reader in (*READERS, *PLAIN_READERS))


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


_BY_NAME = {_letters(name): reader for reader in READERS for name in (reader.format, *reader.aliases)}


def reader_named(name: str) -> type[Dataset] | None:
    return _BY_NAME.get(_letters(name))


def recognise(folder: Path) -> Dataset | None:
    """The dataset in a folder, known by the folder's name or else by the files in it."""
    if reader := reader_named(folder.name):
        return reader(folder)
    public = next((reader(folder) for reader in READERS if reader.recognises(folder)), None)
    return public or (Plain(folder) if Plain.recognises(folder) else None)


def open_dataset(format: str, root: Path) -> Dataset:
    """The dataset at `root`. A public one may also be in a subfolder of its name."""
    plain = {reader.format: reader for reader in PLAIN_READERS} | {"csv": Plain}
    if not (reader := reader_named(format) or plain.get(_letters(format))):
        raise InputError(f"There is no format {format!r}. The formats are {', '.join(FORMATS)}.")
    if not root.exists():
        raise InputError(f"{root} does not exist.")
    if reader in PLAIN_READERS:
        return reader(root)
    if not root.is_dir():
        raise InputError(f"{root} is a file. Give the folder of the whole {reader.format} dataset.")
    named = [path for path in find(root, "*") if path.is_dir() and reader_named(path.name) is reader]
    return reader(named[0] if named and not reader(root).videos() else root)
