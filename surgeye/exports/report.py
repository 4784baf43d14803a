"""A printable case report. Every figure in it is measured on the timeline, and no language model writes any of it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO

from jinja2 import Environment, PackageLoader, StrictUndefined

from memory_store.corrections import Corrections
from perception.spans import Spans, clock
from skills.phrasing import length, spoken, when
from surgeye.exports.lanes import LaneView, TaskView, task_views
from surgeye.service import Service

_PAGES = Environment(loader=PackageLoader("surgeye.exports", "."), autoescape=True, undefined=StrictUndefined)
_PAGES.filters |= {"clock": clock, "span_of": length, "spoken": spoken, "when": lambda runs: when(Spans(runs))}

MOSTLY = 0.5
"""A label is listed as absent only if more than this share of the recording was looked at."""


@dataclass(frozen=True)
class _Row:
    lane: LaneView
    present: Spans
    covered: float


def write_report(service: Service, case_id: str, file: IO[bytes]) -> None:
    case, timeline = service.case(case_id), service.timeline(case_id)
    sections = []
    for task in task_views(timeline):
        rows = _rows(task, case.duration)
        sections.append(
            {
                "task": task,
                "covered": 1 - _blind(task).duration / case.duration,
                "found": sorted((row for row in rows if row.present), key=lambda row: row.present.start),
                "absent": [row.lane.name for row in rows if not row.present and row.covered > MOSTLY],
                "unknown": [row.lane.name for row in rows if not row.present and row.covered <= MOSTLY],
            }
        )
    page = _PAGES.get_template("report.html").render(
        case=case,
        assumed=next(filter(None, (source.procedure for source in timeline.sources)), None),
        sections=sections,
        sources=[source for source in timeline.sources if source.kind != "correction"],
        corrections=Corrections(service.store, case.id).list(),
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )
    file.write(page.encode())


def _blind(task: TaskView) -> Spans:
    return Spans([*task.unusable, *task.failed, *task.unanalysed])


def _rows(task: TaskView, duration: float) -> list[_Row]:
    blind = _blind(task).duration
    return [
        _Row(lane, Spans(run[:2] for run in lane.episodes), 1 - (blind + Spans(lane.unknown).duration) / duration)
        for lane in task.lanes
    ]
