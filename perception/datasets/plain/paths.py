"""What the name of a picture, a folder or a label file says about an operation and a moment."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath
from unicodedata import normalize

from perception.datasets.label_files import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from perception.datasets.names import name_key
from perception.datasets.plain.tasks import KNOWN_TASKS, task_name

Chain = tuple[str, ...]
"""The parts of a path that could name an operation, outermost first."""

SUBSETS = frozenset("train training val valid validation test testing trainval default".split())
_CONTENTS = frozenset(
    "image images img imgs jpegimages frame frames picture pictures rgb left right video videos recording recordings "
    "label labels labelled labeled annotation annotations instances mask masks segmentationclass boxes intervals "
    "corrections obj data dataset export result results coco yolo voc cvat boris upload uploads media".split()
)
_FRAME_WORD = r"(?:frame|img|image|fr?|pic|picture|snap|snapshot|shot|still|out|output|scene|thumb)"
_GAP = r"[-_ .#]"
_HASH = re.compile(r"([0-9a-f]{8})(?:-|__)(?=.)")
_ROBOFLOW = re.compile(r"(?:[_-](?:jpe?g|png|bmp|tiff?|webp))*\.rf\.[0-9a-z]+$", re.I)
_VIDEO_TYPE = re.compile(rf"[._]({'|'.join(suffix[1:] for suffix in VIDEO_SUFFIXES)})$", re.I)
_RANDOM = re.compile(r"(.*?)[-_ ]?(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])[0-9a-f]{12,})", re.I)
_BEFORE = rf"(?:(?P<video>.*?){_GAP}+)??"
_MOMENTS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?P<video>.*?){_GAP}*frame{_GAP}*(?P<frame>\d+)(?:[-_ ].*)?",
        rf"{_BEFORE}t?(?P<ms>\d+)ms",
        rf"{_BEFORE}t?(?:(?:(?P<h>\d+)h)?(?P<m>\d+)m)?(?P<s>\d+(?:\.\d+)?)s(?:ec)?",
        r"(?:(?P<video>.*?)[_ ])?(?P<h>0\d)[-.:](?P<m>[0-5]\d)[-.:](?P<s>[0-5]\d(?:\.\d+)?)",
        r"(?:(?P<video>.*?)[-_ ])?(?P<s>\d+\.\d+)",
        rf"{_BEFORE}(?:{_FRAME_WORD}{_GAP}*)?(?P<frame>\d+)",
        rf"{_BEFORE}(?:{_FRAME_WORD}{_GAP}*)?(?P<frame>\d+)(?:[-_ ]+[^\W\d_]+\d*| ?\(\d+\))+",
    )
]
_FRAME_DIGITS = 7
"""A longer number is a date, a clock or an id."""


@dataclass(frozen=True, slots=True)
class Named:
    """What a picture's own name says."""

    video: str = ""
    frame: int | None = None
    time: float | None = None
    extracted: bool = False


def folded(name: str) -> str:
    return normalize("NFKC", name).casefold()


def stem(path: PurePosixPath) -> str:
    """Tools also name pictures without a file type, and the dots in such a name stay."""
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


def is_generic(name: str) -> bool:
    """It says what a folder or file holds, as `obj_train_data` or `val2017` does, and not whose it is."""
    return all(_is_generic_word(word) for word in re.findall(r"[^\W_]+", folded(name)))


def _is_generic_word(word: str) -> bool:
    undated = re.sub(r"20\d\d$", "", word)
    return word in _CONTENTS or undated in SUBSETS or task_name(word) in KNOWN_TASKS


def title(name: str) -> str:
    """A label file's name without the words at either end that say what it holds: `instances_op1` is about `op1`."""
    words = list(re.finditer(r"[^\W_]+", normalize("NFC", name)))
    own = [word for word in words if not _is_generic_word(folded(word[0]))]
    if not own:
        return ""
    first = words.index(own[0])
    if first and own[0][0].isdecimal():  # The word before a number belongs to it, as in `video_01`.
        first -= 1
    return own[0].string[words[first].start() if first else 0 : None if own[-1] is words[-1] else own[-1].end()]


@lru_cache(maxsize=4096)
def chain(folder: PurePosixPath) -> Chain:
    names: list[str] = []
    for before, name in zip(("", *folder.parts), folder.parts, strict=False):
        project = folded(before) == "upload" and name.isdecimal()  # Label Studio's
        clip = names and re.search(r"\d", names[-1]) and f"{name_key(name)} ".startswith(f"{name_key(names[-1])} ")
        if not (project or clip or is_generic(name) or name.endswith(":")):
            names.append(name)
    return tuple(names)


def video_chain(text: str) -> Chain:
    """For a video as a file states it, which may be the path of its recording."""
    path = PurePosixPath(text.strip().replace("\\", "/"))
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        return (re.sub(r"^(\d+)\.0$", r"\1", text.strip()),)
    folders = chain(path.parent)
    return folders if folders and is_generic(path.stem) else (*folders, path.stem)


def subset(folder: PurePosixPath) -> str:
    words = re.findall(r"[a-z]+", " ".join(folded(name) for name in folder.parts if is_generic(name)))
    return next((word for word in words if word in SUBSETS), "")


def hashes(paths: Iterable[PurePosixPath]) -> set[str]:
    """The prefixes that Label Studio gave these uploads. Unlike a date or a case's id, each starts one name only."""
    found = {(match[1], stem(path), "upload" in path.parts) for path in paths if (match := _HASH.match(path.name))}
    counts = Counter(prefix for prefix, _ in {(prefix, name) for prefix, name, _ in found})
    lone = {prefix for prefix, count in counts.items() if count == 1}
    uploaded = any(upload for *_, upload in found) or not all(map(str.isdecimal, lone))
    return lone if uploaded else set()


def original(name: str, prefixes: set[str]) -> str:
    """A name without the hash that Label Studio puts before it, or Roboflow after it."""
    match = _HASH.match(name)
    return _ROBOFLOW.sub("", name[match.end() :] if match and match[1] in prefixes else name)


def read_name(name: str) -> Named:
    """For a picture's original name, without its file type."""
    if random := _RANDOM.fullmatch(name):
        return Named(_video(random[1]))
    match = next(filter(None, (pattern.fullmatch(name) for pattern in _MOMENTS)), None)
    if not match:
        return Named()
    parts = match.groupdict()
    before = parts["video"] or ""
    if not (digits := parts.get("frame")):
        units = {"h": 3600, "m": 60, "s": 1}
        seconds = sum(float(parts.get(unit) or 0) * size for unit, size in units.items())
        return Named(_video(before), time=seconds + float(parts.get("ms") or 0) / 1000)
    if len(digits.lstrip("0")) > _FRAME_DIGITS:
        return Named(_video(before))
    # Roboflow numbers the pictures that it takes from `op1.mp4` as `op1_mp4-0`, `op1_mp4-1` and so on.
    extracted = "_" in (kind[0] if (kind := _VIDEO_TYPE.search(before)) else "") and name[len(before)] == "-"
    return Named(_video(before), int(digits), extracted=extracted)


def names_video(picture: PurePosixPath) -> bool:
    """Whether a picture's path has anything in it that could be its operation."""
    return bool(chain(picture.parent) or read_name(original(stem(picture), hashes([picture]))).video)


def _video(text: str) -> str:
    name = _VIDEO_TYPE.sub("", text)
    return "" if is_generic(name) else name
