"""`surgeye add`."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from perception.errors import InputError
from surgeye.cli.options import STORE, Json, Procedure, progress_bar, with_settings

if TYPE_CHECKING:
    from surgeye.folders import Found
    from surgeye.service import Service
    from surgeye.settings import Settings

app = typer.Typer()

_OUTCOMES = {"added": "added", "known": "there already", "found": "found", "skipped": "skipped", "failed": "failed"}
Row = dict[str, Any]


@app.command()
@with_settings(*STORE)
def add(
    settings: "Settings",
    folder: Annotated[Path, typer.Argument(help="Its subfolders are searched too. One file will also do.")],
    join: Annotated[
        Literal["auto", "folder", "never"],
        typer.Option(help="Which files are parts of one operation: by names and pictures, all in a folder, or none."),
    ] = "auto",
    stills: Annotated[bool, typer.Option("--stills", help="Also make a case of each still picture.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the operations that were found.")] = False,
    procedure: Procedure = None,
    as_json: Json = False,
) -> None:
    """Queue every recording in a folder for analysis. Run it again to carry on after an interruption."""
    from perception.procedure_names import typed_procedure
    from surgeye.folders import Found, find_operations
    from surgeye.service import Service

    procedure = typed_procedure(procedure)
    if folder.is_file():
        folder, found = folder.parent, [Found([folder])]
    else:
        with progress_bar("Looking") as progress:
            found = find_operations(folder, join, stills, [settings.home, Path(settings.storage)], progress)
    if dry_run:
        rows = [_row(each, "found") for each in found]
    else:
        with Service(settings) as service:
            rows = list(_add_all(service, found, procedure))
    for row in rows:
        row["files"] = [os.fsencode(path.relative_to(folder)).decode(errors="replace") for path in row["files"]]
    typer.echo(json.dumps(rows) if as_json else _summary(rows))
    if {row["outcome"] for row in rows} <= {"skipped"}:
        raise InputError(f"There are no recordings in {folder}.")
    raise typer.Exit(int(any(row["outcome"] == "failed" for row in rows)))


def _add_all(service: "Service", found: list["Found"], procedure: str | None) -> Iterator[Row]:
    service.store.uploads.sweep()  # What a run that was killed had half copied.
    known = {case.id for case in service.store.cases.list()}
    sizes = [0 if each.problem or each.skip else _size(each) for each in found]
    done, total = 0, sum(sizes) or 1
    with progress_bar("Adding") as progress:
        for each, size in zip(found, sizes, strict=True):
            if size:
                progress(done / total)
            yield _add_one(service, each, procedure, known)
            done += size
        if done:
            progress(1)


def _add_one(service: "Service", found: "Found", procedure: str | None, known: set[str]) -> Row:
    if found.problem or found.skip:
        return _row(found, "failed")
    try:
        case = service.add_case(found.files, procedure)
    except (InputError, OSError) as error:
        return _row(found, "failed") | {"reason": str(error)}
    if case.status == "queued":  # One that was cancelled stays so.
        service.enqueue(case.id)
    outcome = "known" if case.id in known else "added"
    known.add(case.id)
    return _row(found, outcome) | {"case_id": case.id, "duration": case.duration}


def _size(found: "Found") -> int:
    with suppress(OSError):
        return sum(path.stat().st_size for path in found.files)
    return 0


def _row(found: "Found", outcome: str) -> Row:
    outcome = "skipped" if found.skip else "failed" if found.problem else outcome
    reason = found.skip or found.problem
    return {"files": found.files, "outcome": outcome, "case_id": None, "duration": None, "reason": reason}


def _summary(rows: list[Row]) -> str:
    from perception.spans import clock

    lines = []
    for row in sorted(rows, key=lambda row: list(_OUTCOMES).index(row["outcome"])):
        detail = f"case {row['case_id']}, {clock(row['duration'])}" if row["case_id"] else row["reason"]
        line = f"{_OUTCOMES[row['outcome']]:13}  {' + '.join(row['files'])}" + (f": {detail}" if detail else "")
        lines.append("".join(letter if letter.isprintable() else "?" for letter in line))
    counts = Counter(row["outcome"] for row in rows)
    if counts:
        lines += ["", ", ".join(f"{counts[name]} {text}" for name, text in _OUTCOMES.items() if counts[name]) + "."]
    if counts["added"]:
        lines.append("`surgeye serve` or a worker analyses them, and `surgeye cases` shows how far it is.")
    return "\n".join(lines)
