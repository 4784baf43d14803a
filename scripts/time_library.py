"""Times a measure over 500 cases and over 5,000 on SQLite: `python -m scripts.time_library [labels|model] [SIZE...]`.

`model` cases have the sample's phases and instruments as the starter pack found them, unsure time included. `labels`
cases have only what is present in those, as a label file would. Each query is the first of a newly opened store.
"""

import gzip
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter
from sqlalchemy import Connection, Table, insert, literal, select

from agent.inquiry import Inquiry
from memory_store import tables
from memory_store.cases import Case
from memory_store.sample import SAMPLE_FILE, SampleCase
from memory_store.store import Store
from perception.evidence import DETECTION, PHASE, Coverage, Evidence, Label
from skills.library import Library
from skills.registry import operators, operators_across

QUERIES = (
    "median(duration(calot_triangle_dissection))",
    "median(duration(hook), by=case.surgeon)",
    "cases(seen(bipolar, during=calot_triangle_dissection))",
)


def main(kind: str = "labels", *sizes: str) -> None:
    operators(), operators_across()  # Importing them is no part of a query.
    for size in map(int, sizes or (500, 5000)):
        with TemporaryDirectory() as folder:
            _fill(Path(folder), kind, size)
            for query in QUERIES:
                store = _open(Path(folder))
                began, spent = time.perf_counter(), time.process_time()
                answer = Inquiry(Library(store)).query(query)
                seconds, spent = time.perf_counter() - began, time.process_time() - spent
                print(
                    f"{size:5} cases  {seconds:5.2f} s ({spent:.2f} s of CPU)  {answer.status:11}  {query}", flush=True
                )
                store.close()


def _open(folder: Path) -> Store:
    return Store(f"sqlite:///{folder / 'surgeye.db'}", str(folder / "media"))


def _fill(folder: Path, kind: str, size: int) -> None:
    """One case is added as any is. The rest are copies of its rows, which is quicker."""
    sample = TypeAdapter(SampleCase).validate_json(gzip.decompress(SAMPLE_FILE.read_bytes()))
    tasks, own = (PHASE, DETECTION), sample.evidence
    parts = ([each for each in part if each.task in tasks] for part in (own.coverage, own.findings))
    evidence = Evidence({task: own.labels[task] for task in tasks}, *parts)  # type: ignore[arg-type]
    if kind == "labels":
        evidence = Evidence(
            {task: [Label(label.name) for label in own.labels[task]] for task in tasks},
            [Coverage(task, 0, sample.duration) for task in tasks],
            [replace(each, score=1) for each in evidence.findings if not each.unsure],
        )
    store = _open(folder)
    first = Case(name="case 1", procedure=sample.procedure, duration=sample.duration, status="ready")
    store.add_case(first, "import" if kind == "labels" else "pack", "labels", evidence)
    with store.database.write() as connection:
        for number in range(2, size + 1):
            case_id, details = f"{number:016x}", {"surgeon": f"Surgeon {number % 12}"}
            _copy(connection, tables.cases, "id", first.id, id=case_id, name=f"case {number}", metadata=details)
            _copy(connection, tables.sources, "id", 1, id=number, case_id=case_id)
            _copy(connection, tables.digests, "case_id", first.id, case_id=case_id)
            for table in (tables.coverage, tables.findings):
                _copy(connection, table, "source_id", 1, source_id=number)
    store.close()


def _copy(connection: Connection, table: Table, key: str, original: object, **changes: object) -> None:
    columns = [literal(changes[c.name], c.type) if c.name in changes else c for c in table.c]
    connection.execute(insert(table).from_select(list(table.c), select(*columns).where(table.c[key] == original)))


if __name__ == "__main__":
    main(*sys.argv[1:])
