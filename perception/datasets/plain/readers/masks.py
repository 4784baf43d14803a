"""A mask for each picture: class numbers with `classes.txt`, or Pascal VOC's colours with `labelmap.txt`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from perception.datasets.geometry import BACKGROUND, Palette, class_lines, mask_values
from perception.datasets.label_files import entry, read_text
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.paths import folded
from perception.datasets.plain.statements import Still, stated_path
from perception.datasets.sample import IGNORE
from perception.errors import InputError

_VOC_VOID = 0xE0E0C0
_LOOKED_AT = 50
"""How many masks with anything in them show what 255 means."""


def read(folder: LabelFolder, files: list[tuple[Path, None]]) -> Iterator[Still]:
    lists = [path for path in folder.files if folded(path.name) in ("classes.txt", "labelmap.txt")]
    groups: dict[Path, list[Path]] = defaultdict(list)
    for path, _ in files:
        if not (listed := folder.nearest(path, lists)):
            raise InputError(f"{folder.root} has masks, but no classes.txt or labelmap.txt names their classes.")
        groups[listed].append(path)
    for listed, paths in groups.items():
        palette = _numbers(folder, listed, paths) if folded(listed.name) == "classes.txt" else _colours(folder, listed)
        for path in paths:
            name = stated_path(path.stem.removesuffix("_mask"))
            yield Still(file=path, where="mask", name=name, mask=palette.mask(path))


def _numbers(folder: LabelFolder, path: Path, masks: list[Path]) -> Palette:
    listed = class_lines(path)
    with entry(path, "classes"):
        if isinstance(listed, list):
            listed = dict(enumerate(listed, 0 if BACKGROUND in map(folder.label, listed[:1]) else 1))
            folder.notes.add(
                f"{path.name} gives no values, so they are {{}}.", *(f"{k} {v}" for k, v in listed.items())
            )
        names = {0: BACKGROUND} | {value: folder.label(name) for value, name in listed.items()}
    ignored = [value for value, name in names.items() if name in ("ignore", "void") or folder.skips(name)]
    names = {value: name for value, name in names.items() if value not in ignored}
    if IGNORE not in listed and _only_black_and_white(masks):
        classes = [name for name in names.values() if name != BACKGROUND]
        if len(classes) != 1:
            raise InputError(f"The masks hold only 0 and 255. Add a line such as '255 blood' to {path}.")
        folder.notes.add(f"The masks hold only 0 and 255, so 255 is {classes[0]}. List '255 ignore' if it is not.")
        names[IGNORE] = classes[0]
    return Palette(names, ignore=(IGNORE, *ignored))


def _only_black_and_white(masks: list[Path]) -> bool:
    marked = 0
    for index in np.random.default_rng(0).permutation(len(masks))[: 20 * _LOOKED_AT]:
        values = mask_values(masks[index])
        if ((values != 0) & (values != IGNORE)).any():
            return False
        if (marked := marked + bool(values.any())) == _LOOKED_AT:
            break
    return marked > 0


def _colours(folder: LabelFolder, path: Path) -> Palette:
    """Lines of `label:red,green,blue:parts:actions`."""
    names, ignored = dict[int, str](), [_VOC_VOID]
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if text.strip() and not text.startswith("#"):
            with entry(path, f"line {line}"):
                name, colour, *_ = text.split(":")
                red, green, blue = map(int, colour.split(","))
                value, label = red << 16 | green << 8 | blue, folder.label(name)
                if folder.skips(label):
                    ignored.append(value)
                elif names.setdefault(value, label) != label:
                    raise ValueError(f"{label} has the colour of {names[value]}")
    return Palette({0: BACKGROUND} | names, ignore=ignored, colour=True)
