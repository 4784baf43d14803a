"""Finding the picture that a label file names, and laying its labels the way that it is shown."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from perception.datasets.label_files import stored_shape
from perception.datasets.names import name_key
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.footage import Footage
from perception.datasets.plain.paths import chain, folded, original, stem, subset, video_chain
from perception.datasets.plain.statements import Still
from perception.datasets.sample import LabelledBox

_Rank = tuple[int, ...]
_Folder = dict[str, list[Path]]
"""Pictures by their folded names, without the file type."""


class PictureFinder:
    """Tools move pictures into `images/`, change their type or case, or write the paths of another machine."""

    def __init__(self, folder: LabelFolder, stills: Sequence[Still], prefixes: set[str]) -> None:
        self._folder, self._prefixes = folder, prefixes
        self._folders: dict[Path, _Folder] = defaultdict(lambda: defaultdict(list))
        for path in folder.pictures:
            self._folders[path.parent][folded(path.stem)].append(path)
        self._ranked: dict[object, list[tuple[_Rank, _Folder]]] = {}
        contexts = {(still.file.parent, still.videos, still.hint) for still in stills}
        self._claimed = {key for context in contexts for key in self._keys(*context)}

    def find(self, still: Still, name: PurePosixPath) -> Path | None:
        context = name.parent, still.file.parent, still.videos, still.hint, subset(PurePosixPath(still.file.stem))
        if context not in self._ranked:
            self._ranked[context] = self._rank(*context)
        for wanted in dict.fromkeys(map(folded, (stem(name), original(stem(name), self._prefixes)))):
            found = [(rank, pictures[wanted]) for rank, pictures in self._ranked[context] if wanted in pictures]
            if len(found) > 1 and found[0][0] == found[1][0]:
                first, second = (self._folder.relative(paths[0]) for _, paths in found[:2])
                raise still.error(f"{name} could be {first} or {second}. Give its folder, or name its video.")
            if found:
                return min(found[0][1], key=lambda path: path.suffix.lower() != name.suffix.lower())
        # A single file may be an upload, which must not reach outside its folder.
        if self._folder.file and (name.is_absolute() or ".." in name.parts):
            return None
        outside = self._folder.root / name
        return outside if "\0" not in str(name) and len(name.name) < 256 and outside.is_file() else None

    def _keys(self, beside: Path, videos: tuple[str, ...], hint: str) -> set[str]:
        names = (*chain(self._folder.relative(beside)), *(video_chain(video)[-1] for video in videos), hint)
        return set(map(name_key, filter(None, names)))

    def _rank(
        self, stated: PurePosixPath, beside: Path, videos: tuple[str, ...], hint: str, part: str
    ) -> list[tuple[_Rank, _Folder]]:
        """The folders that could hold a picture, likeliest first. None of them belongs to another operation."""
        wanted, own = [name_key(name) for name in chain(stated)], self._keys(beside, videos, hint)
        part = subset(stated) or subset(self._folder.relative(beside)) or part
        exact = [folded(str(base / stated)) for base in (beside, self._folder.root, self._folder.root / "images")]
        ranked: list[tuple[_Rank, _Folder]] = []
        for folder, pictures in self._folders.items():
            inside = self._folder.relative(folder)
            keys = [name_key(name) for name in chain(inside)]
            if any(ours != theirs for ours, theirs in zip(reversed(wanted), reversed(keys), strict=False)):
                continue
            if self._claimed.intersection(keys) - set(wanted) and own.isdisjoint(keys):
                continue
            path = folded(str(folder))
            rank = (
                len(own.intersection(keys)),
                min(len(wanted), len(keys)),
                -exact.index(path) if path in exact and stated.parts else -len(exact),
                bool(part) and subset(inside) == part,
                -exact.index(path) if path in exact else -len(exact),
                -len(keys),
            )
            ranked.append((rank, pictures))
        return sorted(ranked, key=lambda pair: pair[0], reverse=True)


def turn_upright(still: Still, folder: LabelFolder) -> None:
    """Pictures are loaded as their EXIF rotation shows them. Labels whose size is the stored one turn with them."""
    if still.image is None or (still.size is None and still.mask is None):
        return
    width, height, orientation = stored_shape(still.image)
    if orientation < 5 or width == height:
        return
    if (still.size or (still.mask and still.mask.load().shape[::-1])) != (width, height):
        return
    folder.notes.add("Labelled on their side, and turned upright with their labels: {}.", still.image.name)
    # EXIF's orientations 5 to 8 each swap the axes, and then flip none, one or both.
    across, down = orientation in (6, 7), orientation in (7, 8)
    if still.boxes:
        still.boxes = tuple(_turned_box(box, across, down) for box in still.boxes)
    if still.mask:
        still.mask = replace(still.mask, load=partial(_turned_mask, still.mask.load, across, down))


def check_shape(stills: Sequence[Still], footage: Footage, folder: LabelFolder) -> None:
    """Labels without a picture are laid over the footage, which may be cropped otherwise, or be one eye of stereo."""
    for width, height in {still.size for still in stills if still.size and not still.image}:
        shown = footage.recording
        if abs(width * shown.height - height * shown.width) > 0.05 * height * shown.width:
            sizes = f"{width:g} x {height:g}, and {footage.path.name} is {shown.width} x {shown.height}"
            folder.notes.add("Shapes may lie wrongly, as they were drawn on pictures of {}.", sizes)


def _turned_box(labelled: LabelledBox, across: bool, down: bool) -> LabelledBox:
    top, left, bottom, right = labelled.box
    left, right = (1 - right, 1 - left) if across else (left, right)
    top, bottom = (1 - bottom, 1 - top) if down else (top, bottom)
    return LabelledBox(labelled.label, (left, top, right, bottom))


def _turned_mask(load: Callable[[], NDArray[np.uint8]], across: bool, down: bool) -> NDArray[np.uint8]:
    return np.ascontiguousarray(load().T[:: -1 if down else 1, :: -1 if across else 1])
