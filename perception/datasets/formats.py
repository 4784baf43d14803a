"""The layouts that can be read, by name."""

import re
from pathlib import Path

from perception.datasets.cholec80 import Cholec80, CholecSeg8k, M2caiToolLocations
from perception.datasets.cholect import CholecT45, CholecT50
from perception.datasets.dataset import Dataset
from perception.datasets.endoscapes import Endoscapes
from perception.datasets.gynsurg import GynSurg
from perception.datasets.robustmis import RobustMis

READERS: tuple[type[Dataset], ...] = (
    Cholec80,
    CholecT45,
    CholecT50,
    CholecSeg8k,
    M2caiToolLocations,
    Endoscapes,
    RobustMis,
    GynSurg,
)
FORMATS = tuple(reader.format for reader in READERS)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


_BY_NAME = {_plain(reader.format): reader for reader in READERS} | {
    "m2cai": M2caiToolLocations,
    "m2cai16": M2caiToolLocations,
    "endoscapes2023": Endoscapes,
    "robustmis2019": RobustMis,
}


def reader_named(name: str) -> type[Dataset] | None:
    return _BY_NAME.get(_plain(name))


def recognise(folder: Path) -> Dataset | None:
    """The dataset in a folder, known by the folder's name or else by the files in it."""
    if reader := reader_named(folder.name):
        return reader(folder)
    return next((reader(folder) for reader in READERS if reader.recognises(folder)), None)
