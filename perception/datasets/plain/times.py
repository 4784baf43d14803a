"""The one rule for which moment a label belongs to, and the times that cannot be meant as they stand."""

import re
from pathlib import Path

import numpy as np

from perception.datasets.as_evidence import checked_span
from perception.datasets.label_files import entry
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.footage import Footage
from perception.datasets.plain.operations import Operation
from perception.datasets.plain.statements import Statement, Still
from perception.spans import clock

SLACK_SECONDS = 5
"""How far labels may run past their footage."""
_HOUR = 3600
_SETTING = "`fps` in dataset.toml, or --fps,"


def set_times(folder: LabelFolder, operation: Operation, footage: Footage | None) -> None:
    """Turn an operation's frame numbers into seconds, and refuse times that do not fit it."""

    def seconds(statement: Statement, frame: float, of_video: bool) -> float:
        if rate := statement.rate or folder.options.fps:
            return round(frame / rate, 6)
        if footage:
            note = f"Frame numbers count the frames of the footage: {{}}. {_SETTING} gives another rate."
            folder.notes.add(note, f"{footage.path.name} at {footage.rate:.4g} a second")
            return round(footage.time_of(frame), 6)
        if of_video:
            raise statement.error(
                f"this counts frames, and {operation.name} has no footage. {_SETTING} gives the rate."
            )
        note = f"Frame numbers are taken for seconds, as no footage gives a rate: {{}}. {_SETTING} gives it."
        folder.notes.add(note, operation.name)
        return float(frame)

    for still in operation.stills:
        if still.time is not None or still.frame is None:
            continue
        if still.extracted and not folder.options.fps:
            note = f"The pictures of {{}} have no times, as they were taken from a video at an unknown rate. {_SETTING}"
            folder.notes.add(f"{note} gives it.", operation.name)
        elif still.frame < 0:
            raise still.error("the frame is negative.")
        else:
            still.time = seconds(still, still.frame, still.of_video)
    for interval in operation.intervals:
        if interval.in_frames:
            interval.start = seconds(interval, interval.start, of_video=True)
            interval.end = None if interval.end is None else seconds(interval, interval.end, of_video=True)
            interval.in_frames = False

    by_file: dict[Path, list[tuple[float, float, Statement]]] = {}
    for still in operation.stills:
        if still.time is not None:
            by_file.setdefault(still.file, []).append((still.time, still.time, still))
    for interval in operation.intervals:
        by_file.setdefault(interval.file, []).append((interval.start, interval.end or interval.start, interval))
    for spans in by_file.values():
        _, last, latest = max(spans, key=lambda span: span[1])
        if problem := _misreading(spans, last, latest, footage):
            raise latest.error(problem)
        for start, end, statement in spans:
            with entry(statement.file, statement.where):
                checked_span(start, end if end != start else end + 1)
        if not footage and last > (2 if _is_whole_minute(last, latest) else 12) * _HOUR:
            note = "Labels run for hours: {}. Check that minutes, frames or milliseconds were not read as more."
            folder.notes.add(note, f"{operation.name} to {clock(last)}")


def _is_whole_minute(time: float, statement: Statement) -> bool:
    return ":" in statement.typed and time >= _HOUR and time % 60 == 0


def _misreading(
    spans: list[tuple[float, float, Statement]], last: float, latest: Statement, footage: Footage | None
) -> str | None:
    """What a spreadsheet, or the person at it, seems to have done to one file's times."""
    starts = np.unique([start for start, _, _ in spans])
    if last < 3 and any(re.search(r"[.,]\d{5}|\de-", statement.typed, re.I) for _, _, statement in spans):
        closer_than_frames = len(starts) > 1 and np.diff(starts).min() < 1 / 240
        if closer_than_frames or not (isinstance(latest, Still) or (footage and footage.duration < SLACK_SECONDS)):
            return (
                f"the last time is {latest.typed}, so the times look like fractions of a day, which is how a "
                "spreadsheet keeps them. Format the cells as h:mm:ss, and save again."
            )
    overrun = ""
    if footage:
        if last <= footage.duration + SLACK_SECONDS:
            return None
        overrun = f"the labels run to {last:.0f} s, but {footage.path.name} ends at {footage.duration:.0f} s."
    if ":" in latest.typed and starts[0] >= 6 * _HOUR and last < 24 * _HOUR:
        cause = "The times look like times of day, or like minutes read as hours. Count from the first frame."
    elif _is_whole_minute(last, latest) and (footage or last > 12 * _HOUR):
        cause = (
            f"The times look like minutes read as hours: a spreadsheet turns a typed {clock(last).removesuffix(':00')} "
            f"into {clock(last)}. Type them as h:mm:ss, as in 0:25:30, or as seconds."
        )
    elif footage:
        cause = f"Is it the right recording? Times are seconds, and {_SETTING} gives the rate of frame numbers."
    else:
        return None
    return f"{overrun or f'the labels run to {clock(last)}.'} {cause}"
