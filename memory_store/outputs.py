"""What the costly per-frame stage computed, stored once."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter
from sqlalchemy import insert, select

from memory_store import tables
from memory_store.cases import select_case
from memory_store.database import Database
from memory_store.sources import Source, insert_shapes
from perception.evidence import Shape
from perception.spans import Spans
from perception.stage import FrameOutput, TaskOutput, TimedOutput

_OUTPUT = TypeAdapter(TaskOutput)
_c = tables.outputs.c


class Outputs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, source: Source, tasks: Sequence[str], frames: Sequence[tuple[float, float, FrameOutput]]) -> None:
        """Store a chunk of (start, end, output). Samples that are there already are skipped, so retries are safe."""
        if not frames:
            return
        starts = [start for start, _, _ in frames]
        nearby = select(_c.task, _c.start).where(
            _c.source_id == source.id, _c.task.in_(tasks), _c.start.between(min(starts), max(starts))
        )
        with self._database.write() as connection:
            select_case(connection, source.case_id, lock=True)
            stored = {(task, start) for task, start in connection.execute(nearby)}
            rows, masks = [], []
            for start, end, frame in frames:
                for task in (task for task in tasks if (task, start) not in stored):
                    row = {"source_id": source.id, "task": task, "start": start, "end": end, "output": None}
                    if not frame.unusable:
                        output = frame.tasks[task]
                        row["output"] = _OUTPUT.dump_json(replace(output, masks=[]), exclude_defaults=True).decode()
                        masks += [
                            Shape(task, m.label, start, end, m.box, m.score, mask=m.mask, area=m.area)
                            for m in output.masks
                        ]
                    rows.append(row | {"unusable": frame.unusable})
            if rows:
                connection.execute(insert(tables.outputs), rows)
                insert_shapes(connection, source.id, masks)

    def analysed(self, source: Source, task: str) -> Spans:
        query = select(_c.start, _c.end).where(_c.source_id == source.id, _c.task == task)
        with self._database.read() as connection:
            return Spans((start, end) for start, end in connection.execute(query))

    def load(self, source: Source, task: str) -> list[TimedOutput]:
        """The temporal stage's input, in time order."""
        query = select(_c.start, _c.end, _c.output).where(_c.source_id == source.id, _c.task == task)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(_c.start).execution_options(yield_per=1000))
            return [TimedOutput(start, end, _OUTPUT.validate_json(text) if text else None) for start, end, text in rows]
