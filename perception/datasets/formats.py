"""The layouts that can be read, by name."""

import re
from pathlib import Path

from perception.datasets.autolaparo import AutoLaparo
from perception.datasets.cholec80 import Cholec80, CholecSeg8k, M2caiToolLocations
from perception.datasets.cholect import CholecT45, CholecT50
from perception.datasets.dataset import Dataset
from perception.datasets.endoscapes import Endoscapes
from perception.datasets.endovis import EndoVis2017, EndoVis2018
from perception.datasets.gynsurg import GynSurg
from perception.datasets.label_files import find
from perception.datasets.multibypass140 import MultiBypass140
from perception.datasets.pitvis import PitVis
from perception.datasets.plain import Coco, Frames, Intervals, Masks, Plain
from perception.datasets.psi_ava import PsiAva
from perception.datasets.robustmis import RobustMis
from perception.datasets.sar_rarp50 import SarRarp50
from perception.errors import InputError

READERS: tuple[type[Dataset], ...] = (
    Cholec80,
    CholecT45,
    CholecT50,
    CholecSeg8k,
    M2caiToolLocations,
    Endoscapes,
    RobustMis,
    GynSurg,
    MultiBypass140,
    PsiAva,
    PitVis,
    EndoVis2017,
    EndoVis2018,
    AutoLaparo,
    SarRarp50,
)
PLAIN_READERS: tuple[type[Dataset], ...] = (Plain, Coco, Masks, Frames, Intervals)
FORMATS = tuple(reader.format for reader in (*READERS, *PLAIN_READERS))


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


_BY_NAME = {_letters(reader.format): reader for reader in READERS} | {
    "m2cai": M2caiToolLocations,
    "m2cai16": M2caiToolLocations,
    "endoscapes2023": Endoscapes,
    "pitvis2023": PitVis,
    "endovis17": EndoVis2017,
    "endovis18": EndoVis2018,
    "robustmis2019": RobustMis,
}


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
