"""Finds the operations in a folder: which files are recordings, and which of those are parts of one."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

from perception.errors import InputError
from perception.media import Recording
from perception.media.part import NotFootageError
from perception.media.seams import carries_on

Join = Literal["auto", "folder", "never"]

_FOOTAGE = set(
    "mp4 m4v mov mkv webm avi ts mts m2ts m2t mpg mpeg vob wmv asf flv mxf ogv dv y4m h264 h265 hevc mjpeg".split()
)
"""A file of another name may be a recording too, but is no fault if it is not."""
_NAMED_PARTS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<name>.*?)[\W_]*(?<![a-z])(?:part|parte|partie|teil|deel|disc|disk)[\W_]*(?P<n>\d+)"
        r"(?:[\W_]*of[\W_]*(?P<of>\d+))?(?P<rest>\D.*)?",
        r"(?!.*(?:case|patient|operation)[\W_]*\d+[ _-]?of)(?P<name>.*?)[\W_]*(?P<n>\d+)[ _-]?of[ _-]?(?P<of>\d+)\W*",
        r"g[hx](?P<n>\d\d)(?P<name>\d{4})",  # GoPro
        r"(?P<name>vts_\d\d)_(?P<n>[1-9])",  # DVD
    )
]
"""`pt` is not among the words, as it also stands for a patient."""


@dataclass
class Found:
    """The files of one operation in order, unless a `problem` or a reason to `skip` them says otherwise."""

    files: list[Path]
    problem: str | None = None
    skip: str | None = None


def find_operations(
    folder: Path, join: Join, stills: bool, leave_out: Sequence[Path], progress: Callable[[float], None]
) -> list[Found]:
    """In the order of their names, subfolders included. Every file that is not hidden is accounted for."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    found: list[Found] = []
    listings = list(_listings(folder, {path.resolve() for path in leave_out}, found))
    total, done = sum(map(len, listings)), 0
    for files in listings:
        footage: list[Found] = []
        for path in files:
            each = _examine(path, stills)
            (found if each.skip else footage).append(each)
        found += _joined(footage, join)
        done += len(files)
        progress(done / total)
    return sorted(found, key=lambda each: [_natural(part) for part in each.files[0].parts])


def _listings(folder: Path, leave_out: set[Path], found: list[Found]) -> Iterator[list[Path]]:
    """The files of each folder. One that cannot be listed goes to `found`."""

    def unreadable(error: OSError) -> None:
        found.append(Found([Path(error.filename)], problem=f"Cannot read the folder: {error.strerror}."))

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = [name for name in folders if name[0] != "." and Path(parent, name).resolve() not in leave_out]
        links = (Path(parent, name) for name in folders)
        found += [Found([link], skip="a link to a folder") for link in links if link.is_symlink()]
        if files := [Path(parent, name) for name in sorted(names, key=_natural) if name[0] != "."]:
            yield files


def _examine(path: Path, stills: bool) -> Found:
    try:
        recording = Recording.open([path], [path.name])
    except (InputError, OSError) as error:
        if isinstance(error, NotFootageError) and path.suffix[1:].lower() not in _FOOTAGE:
            return Found([path], skip="not a recording")
        return Found([path], problem=str(error))
    return Found([path], skip="a still picture" if recording.is_still and not stills else None)


def _joined(singles: list[Found], join: Join) -> list[Found]:
    if join == "never" or not singles:
        return singles
    if join == "folder":
        return [_whole(singles)]
    named: dict[tuple[str, ...], list[tuple[re.Match[str], Found]]] = {}
    series: dict[str, list[Found]] = {}
    for each in singles:
        stem, suffix = _plain(each.files[0].stem), each.files[0].suffix.lower()
        if part := next(filter(None, (pattern.fullmatch(stem) for pattern in _NAMED_PARTS)), None):
            rest = re.sub(r"[\W_]+", "", part.groupdict().get("rest") or "")
            named.setdefault((part["name"], rest, suffix), []).append((part, each))
        else:  # Numbers alone may count operations as well as parts, so the pictures decide.
            series.setdefault(re.sub(r"[\W\d_]+", "", stem) + suffix, []).append(each)
    return [*map(_numbered, named.values()), *(run for files in series.values() for run in _runs(files))]


def _numbered(parts: list[tuple[re.Match[str], Found]]) -> Found:
    """A missing part would shift every later time without a trace."""
    parts.sort(key=lambda part: int(part[0]["n"]))
    whole, numbers = _whole([each for _, each in parts]), [int(part["n"]) for part, _ in parts]
    last = max(numbers[-1], int(parts[0][0].groupdict().get("of") or 0))
    for number, following in pairwise([min(numbers[0] - 1, 0), *numbers, last + 1]):
        if following != number + 1:
            fault = f"Part {number} is there twice" if following == number else f"Part {number + 1} is missing"
            whole.problem = whole.problem or f"{fault}. Use --join folder or --join never to add what is there."
    return whole


def _runs(singles: list[Found]) -> Iterator[Found]:
    run = singles[:1]
    for before, after in pairwise(singles):
        if before.problem or after.problem or not _is_seamless(before.files[0], after.files[0]):
            yield _whole(run)
            run = []
        run.append(after)
    yield _whole(run)


def _is_seamless(before: Path, after: Path) -> bool:
    try:
        return carries_on(Recording.open([before]), Recording.open([after]))
    except (InputError, OSError):  # Adding the file will say what is wrong with it.
        return False


def _whole(parts: Sequence[Found]) -> Found:
    return Found([part.files[0] for part in parts], next((part.problem for part in parts if part.problem), None))


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _natural(name: str) -> list[list[str | int]]:
    """Puts 2 before 10, and a name before its continuations."""
    pieces = (re.split(r"(\d+)", each) for each in (_plain(Path(name).stem), Path(name).suffix))
    return [[int(piece) if index % 2 else piece for index, piece in enumerate(each)] for each in pieces]
