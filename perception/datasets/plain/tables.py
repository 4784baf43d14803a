"""Telling the two kinds of CSV from each other, and from other tables in the same folder."""

from pathlib import Path

from perception.datasets.label_files import find
from perception.datasets.table import Table
from perception.errors import InputError

ALIASES = {
    **dict.fromkeys(("case", "case_id", "video_id", "video_name", "operation", "recording"), "video"),
    **dict.fromkeys(("file", "file_name", "filename", "path", "image_path"), "image"),
    **dict.fromkeys(("timestamp", "second", "seconds"), "time"),
    **dict.fromkeys(("frame_id", "frame_number", "frame_index"), "frame"),
    **dict.fromkeys(("start_time", "begin", "from"), "start"),
    **dict.fromkeys(("end_time", "stop", "to"), "end"),
}
FRAME_KEYS = ("image", "time", "frame")


def has_column(path: Path, column: str) -> bool:
    try:
        return bool(Table(path, [column], aliases=ALIASES).columns)
    except InputError:
        return False


def tables_in(folder: Path) -> list[Path]:
    return find(folder, "*.csv") + find(folder, "*.tsv")


def holds_intervals(path: Path) -> bool:
    return path.stem.lower() == "intervals" or any(has_column(path, name) for name in ("start", "end", "task"))


def holds_frames(path: Path) -> bool:
    named = path.stem.lower() in ("labels", "frames")
    return not holds_intervals(path) and (named or any(has_column(path, key) for key in FRAME_KEYS))
