"""Opening label files, with errors that name the file and the line."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import PIL.ExifTags
import PIL.Image
import PIL.ImageFile
from bs4.dammit import UnicodeDammit

from perception.datasets.names import name_key
from perception.errors import InputError, TooLargeError

MAX_LABEL_BYTES = 1 << 30
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})
VIDEO_SUFFIXES = frozenset({".mp4", ".avi", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".m4v", ".wmv", ".mts"})


def malformed(path: Path, line: int, problem: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}")


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise TooLargeError(f"{path} is larger than the 1 GiB limit for a label file.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def read_text(path: Path) -> str:
    """In the encodings that Excel saves: UTF-8, UTF-16 and, for its plain CSV, Windows-1252."""
    if not (data := read_bytes(path)):
        return ""
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return io.StringIO(text, newline=None).read()


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise malformed(path, error.lineno, f"not valid JSON ({error.msg}, column {error.colno}).") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply to be a label file.") from error


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_text(path).lstrip())
    except ElementTree.ParseError as error:
        raise malformed(path, error.position[0], f"not valid XML ({error}).") from error


def xml_numbers(element: ElementTree.Element, *tags: str) -> list[float]:
    if missing := [tag for tag in tags if element.find(tag) is None]:
        raise KeyError(missing[0])
    return [float(element.findtext(tag, "")) for tag in tags]


@contextmanager
def entry(path: Path, where: str) -> Iterator[None]:
    """Blame a structured file's entry for a missing key or a wrong value. Such files are often one long line."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}, {where}: {error} is missing or unknown.") from error
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"{path}, {where}: {error}.") from error


@contextmanager
def open_image(path: Path) -> Iterator[PIL.ImageFile.ImageFile]:
    try:
        with PIL.Image.open(path) as picture:
            yield picture
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as an image: {error}") from error


def stored_shape(path: Path) -> tuple[int, int, int]:
    """A picture's width and height as they are stored, and its EXIF orientation."""
    with open_image(path) as picture:
        # Asking a PNG for EXIF that it lacks would decode it.
        has_exif = picture.format != "PNG" or "exif" in picture.info
        return *picture.size, picture.getexif().get(PIL.ExifTags.Base.Orientation, 1) if has_exif else 1


def natural_order(name: object) -> list[str]:
    """A sort key that puts `video2` before `video10`."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", str(name).lower())]


def find(folder: Path, pattern: str) -> list[Path]:
    """Matching paths in natural order, in any letter case, without the hidden files that macOS and Office leave."""
    anycase = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in pattern)
    return sorted((path for path in folder.glob(anycase) if not path.name.startswith((".", "~$"))), key=natural_order)


def find_images(folder: Path, pattern: str = "*") -> list[Path]:
    return [path for path in find(folder, pattern) if path.suffix.lower() in IMAGE_SUFFIXES]


def existing(path: Path) -> Path | None:
    return path if path.is_file() else None


def find_footage(video: str, *folders: Path) -> Path | None:
    named = (path for folder in folders for path in find(folder, "*.*") if name_key(path.stem) == name_key(video))
    return next((path for path in named if path.suffix.lower() in VIDEO_SUFFIXES), None)


def last_number(path: Path) -> int:
    """The frame or video number that ends a file's name."""
    numbers = re.findall(r"\d+", path.stem)
    if not numbers:
        raise InputError(f"{path} has no number in its name.")
    return int(numbers[-1])
