"""Splits by whole operation, so that no patient is both learnt from and scored."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from perception.datasets.names import name_key
from perception.datasets.table import Table
from perception.errors import InputError

TRAIN, VAL, TEST = SPLITS = ("train", "val", "test")
_SPELLINGS = {"training": TRAIN, "valid": VAL, "validation": VAL, "dev": VAL, "testing": TEST} | {s: s for s in SPLITS}

ENDOSCAPES = "endoscapes"
_ENDOSCAPES_IN_CHOLEC = {"1": 67, "2": 68, "3": 70, "4": 71, "7": 72, "10": 96, "33": 110, "121": 66, "127": 103}
"""Patients that Endoscapes shares with Cholec80 or CholecT50, after CAMMA's `camma_dataset_overlaps`.

Its clock can differ from theirs, so these keep their own `Sample.operation` and are matched only here.
"""


def parse_split(text: str) -> str:
    if split := _SPELLINGS.get(text.strip().lower()):
        return split
    raise InputError(f"The split is {text!r}, not train, val or test.")


def operation_key(operation: str) -> str:
    """Equal for two names of one operation, such as `Cholec80/VID01` and `cholec80/video01`."""
    source, _, video = operation.partition("/")
    source, video = name_key(source), name_key(video)
    if source == ENDOSCAPES and video in _ENDOSCAPES_IN_CHOLEC:
        return operation_key(f"cholec80/{_ENDOSCAPES_IN_CHOLEC[video]}")
    return f"{source}/{video}"


@dataclass(frozen=True, slots=True)
class Listed:
    split: str
    source: str
    row: str
    """Its line and names, for messages."""


def read_splits(path: Path, operation_of: Callable[[str, str], str], only: str | None = None) -> dict[str, Listed]:
    """Rows of source, video and split, by `operation_key`. A row may name an operation through any of its datasets.

    The source can be left out for a folder that has `only` one dataset.
    """
    splits: dict[str, Listed] = {}
    aliases = {"dataset": "source", "set": "split", "subset": "split", "case": "video", "operation": "video"}
    table = Table(path, ["video", "split", *([] if only else ["source"])], aliases=aliases)
    for row in table:
        source = only if only and "source" not in table.columns else row.text("source")
        video, text = row.text("video"), row.text("split")
        try:
            operation, split = operation_of(source, video), parse_split(text)
        except InputError as error:
            raise row.error(str(error)) from error
        listed = Listed(split, source, f"line {row.line} ({source}, {video})")
        if (earlier := splits.setdefault(operation_key(operation), listed).split) != split:
            raise row.error(f"{operation} is in both {earlier} and {split}.")
    return splits


def split_by_seed(operations: Iterable[str], seed: int) -> dict[str, str]:
    """7:1:2, in an order that depends only on the names and the seed. Three operations fill all three splits."""
    order = sorted(set(operations), key=lambda name: hashlib.sha256(f"{seed}/{name}".encode()).digest())
    tests = max(round(0.2 * len(order)), len(order) >= 3)
    vals = max(round(0.1 * len(order)), len(order) >= 2)
    return {name: TEST if rank < tests else VAL if rank < tests + vals else TRAIN for rank, name in enumerate(order)}
