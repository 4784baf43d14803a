"""The one rule for which operation a label belongs to.

It is the first of: what the file states, the picture's name or folder, the label file's name, and the only video.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from perception.datasets.label_files import natural_order
from perception.datasets.names import name_key
from perception.datasets.plain import paths
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.paths import Chain
from perception.datasets.plain.pictures import PictureFinder
from perception.datasets.plain.statements import Interval, Statement, Still


@dataclass(slots=True)
class Operation:
    name: str
    footage: Path | None
    stills: list[Still] = field(default_factory=list)
    intervals: list[Interval] = field(default_factory=list)


@dataclass(slots=True)
class _Clues:
    """What there is to go by, and in `chain`, what it came to."""

    statement: Statement
    chain: Chain = ()
    folders: Chain = ()
    prefix: str = ""
    subset: str = ""
    picture: str = ""
    """Its original name."""
    image: Path | None = None


def group(folder: LabelFolder, statements: Sequence[Statement], fallback: str) -> dict[str, Operation]:
    """By name, in natural order. Stills also get their pictures, and the frames or times in those pictures' names."""
    footage = _footage(folder)
    clues = _gather(folder, statements, set(footage))
    known = {*footage, *(name_key(each.chain[-1]) for each in clues if each.chain)}
    _settle_paths(folder, [each for each in clues if not each.chain and (each.folders or each.prefix)], known)
    _settle_nameless(folder, clues, known)
    names = _names(folder, (each.chain for each in clues if each.chain))
    if unnamed := [each for each in clues if not each.chain]:
        # A single file's neighbours may have nothing to do with it.
        others = set(names.values()) or {path.stem for path in footage.values() if not folder.file}
        names[()] = others.pop() if len(others) == 1 else fallback
        note = f"Taken to be about one operation, {names[()]}, as nothing names theirs: the labels in {{}}."
        sources = (each.statement.file.parent if each.picture else each.statement.file for each in unnamed)
        folder.notes.add(
            f"{note} A video column, or a folder of pictures for each operation, says otherwise.",
            *(folder.relative(source).name or folder.root.resolve().name for source in dict.fromkeys(sources)),
        )
    operations = {
        name: Operation(name, folder.given.footage or footage.get(name_key(name)))
        for name in sorted(set(names.values()), key=natural_order)
    }
    for each in clues:
        if isinstance(each.statement, Still):
            operations[names[each.chain]].stills.append(each.statement)
        elif isinstance(each.statement, Interval):
            operations[names[each.chain]].intervals.append(each.statement)
    if len({each.subset for each in clues} - {""}) > 1:
        folder.notes.add("Subsets such as train and test decide nothing. Splits go by operation, from splits.csv.")
    return operations


def _footage(folder: LabelFolder) -> dict[str, Path]:
    inside = {path: folder.relative(path) for path in folder.recordings}
    prefixes = paths.hashes(inside.values())
    found: dict[Chain, Path] = {}
    for path, name in inside.items():
        for spelling in (name.name, paths.original(name.name, prefixes)):
            found.setdefault(paths.video_chain(str(name.with_name(spelling))), path)
    # Of two recordings with one name, the one that lies nearer the top has the plain name.
    footage = {name_key(chain[-1]): path for chain, path in found.items() if len(chain) == 1}
    return {name_key(name): found[chain] for chain, name in _told_apart(found).items()} | footage


def _gather(folder: LabelFolder, statements: Sequence[Statement], filmed: set[str]) -> list[_Clues]:
    stills = [each for each in statements if isinstance(each, Still) and each.name]
    prefixes = paths.hashes(still.name for still in stills if still.name)
    finder = PictureFinder(folder, stills, prefixes) if stills else None

    @cache
    def stated(videos: tuple[str, ...]) -> Chain:
        chains = [paths.video_chain(video) for video in videos]
        return next((chain for chain in chains if name_key(chain[-1]) in filmed), chains[0] if chains else ())

    clues = [_Clues(statement, stated(statement.videos)) for statement in statements]
    for each in clues:
        still = each.statement
        if not (finder and isinstance(still, Still) and (name := still.name)):
            continue
        each.image = still.image = finder.find(still, name)
        each.picture = paths.original(paths.stem(PurePosixPath(still.original or name)), prefixes)
        named = paths.read_name(each.picture)
        if still.time is None and still.frame is None:
            still.time, still.frame, still.extracted = named.time, named.frame, named.extracted
        places = _places(folder, still, name, named.video)
        each.folders = next(filter(None, map(paths.chain, places)), ())
        each.subset = next(filter(None, map(paths.subset, (*places, PurePosixPath(still.file.stem)))), "")
        each.prefix = each.picture if name_key(each.picture) in filmed and not each.folders else named.video
    return clues


def _places(folder: LabelFolder, still: Still, name: PurePosixPath, prefix: str) -> list[PurePosixPath]:
    """The folder where a picture was found, and the one where its label file has it."""
    stated = name.parent
    if name.is_absolute() or name.parts[0].endswith(":"):  # Most of such a path is about the machine that it is on.
        stated = PurePosixPath(*([] if prefix else paths.chain(stated)[-1:]))
    inside = still.image and folder.root in still.image.parents and ".." not in name.parts
    found = [folder.relative(still.image.parent)] if still.image and inside else []
    return [*found, folder.relative(still.file.parent) / stated]


def _settle_paths(folder: LabelFolder, clues: list[_Clues], known: set[str]) -> None:
    """Between a picture's folder and the start of its name, as in `batch2/op1_50.jpg` or `op1/cam1_50.jpg`."""
    setting, undecided = folder.options.operations, []
    for each in clues:
        places = [index for index, name in enumerate(each.folders, 1) if name_key(name) in known]
        if not each.folders or (each.prefix and setting == "name"):
            each.chain = (each.prefix,)
        elif places:
            each.chain = each.folders[: places[-1]]
        elif not each.prefix or setting == "folder" or name_key(each.prefix) == name_key(each.folders[-1]):
            each.chain = each.folders
        elif name_key(each.prefix) in known:
            each.chain = (each.prefix,)
        else:
            undecided.append(each)
    if not undecided:
        return
    pairs = {(each.folders, name_key(each.prefix)) for each in undecided}
    crowded = len(pairs) > len({folders for folders, _ in pairs})
    spread = len(pairs) > len({prefix for _, prefix in pairs})
    numbered = all(re.search(r"\d", each.prefix) for each in undecided)
    repeated = _repeats((each.picture, each.folders) for each in undecided)
    unnumbered_folders = not any(re.search(r"\d", folders[-1]) for folders, _ in pairs)
    by_name = crowded or (numbered and not repeated and (spread or unnumbered_folders))
    for each in undecided:
        each.chain = each.folders if not by_name else (*each.folders, each.prefix) if repeated else (each.prefix,)
    first = undecided[0]
    chosen, other = ("name", "folder") if by_name else ("folder", "name")
    folder.notes.add(
        f"The operation of {first.folders[-1]}/{first.picture} and pictures like it is taken from the {chosen}. "
        f'`operations = "{other}"` in dataset.toml says otherwise.'
    )


def _settle_nameless(folder: LabelFolder, clues: list[_Clues], known: set[str]) -> None:
    """Pictures such as `frame_000001.jpg`, which are of several operations if files or subsets keep them apart."""
    hints = {each.statement.hint for each in clues if each.picture} - {""}
    apart = len(hints) > 1 and not _repeats((each.image, each.statement.hint) for each in clues if each.image)
    for each in clues:
        if not each.chain and (hint := each.statement.hint) and (apart or name_key(hint) in known):
            each.chain = (hint,)
    rest = [each for each in clues if not each.chain and each.subset]
    if _repeats((each.picture, each.subset) for each in rest):
        for each in rest:
            each.chain = (each.subset,)
        note = "Taken for different operations, as their pictures have the same names: {}."
        folder.notes.add(note, *(each.subset for each in rest))


def _repeats(pairs: Iterable[tuple[object, object]]) -> bool:
    """Whether anything is in two places."""
    distinct = set(pairs)
    return len(distinct) > len({thing for thing, _ in distinct})


def _told_apart(chains: Iterable[Chain]) -> dict[Chain, str]:
    """A chain's last name, or all of its names if that of another folder ends the same."""
    endings: dict[str, dict[Chain, tuple[str, ...]]] = defaultdict(dict)
    for chain in dict.fromkeys(chains):
        endings[name_key(chain[-1])][chain] = tuple(map(name_key, chain))
    names: dict[Chain, str] = {}
    for keys in endings.values():
        longest = max(keys.values(), key=len)
        alike = all(key == longest[-len(key) :] for key in keys.values())
        names |= {chain: normalize("NFC", chain[-1] if alike else "_".join(chain)) for chain in keys}
    return names


def _names(folder: LabelFolder, chains: Iterable[Chain]) -> dict[Chain, str]:
    """Of the spellings of one name, the first is used."""
    names, first = dict[Chain, str](), dict[str, str]()
    for chain, spelling in _told_apart(chains).items():
        names[chain] = first.setdefault(name_key(spelling), spelling)
        if spelling != normalize("NFC", chain[-1]):
            folder.notes.add("Taken for different operations, as their folders differ: {}.", spelling)
        if paths.folded(spelling) != paths.folded(names[chain]):
            folder.notes.add(f"Read as the operation {names[chain]}: {{}}.", spelling)
    return names
