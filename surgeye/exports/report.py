"""A printable case report. Every figure in it is the answer to a query, and no language model writes any of it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO

from jinja2 import Environment, PackageLoader, StrictUndefined

from memory_store.corrections import corrections_of
from perception.spans import Spans, clock
from skills.phrasing import counted, length, number, spoken, when
from surgeye.exports.figures import Figure, Figures
from surgeye.exports.lanes import LaneView, TaskView, task_views
from surgeye.exports.provenance import provenance
from surgeye.service import Service

_PAGES = Environment(loader=PackageLoader("surgeye.exports", "."), autoescape=True, undefined=StrictUndefined)
_PAGES.filters |= {"clock": clock, "span_of": length, "spoken": spoken, "when": lambda runs: when(Spans(runs))}
_PAGES.globals |= {"clock": clock, "span_of": length, "number": number, "counted": counted}


@dataclass(frozen=True)
class _Row:
    lane: LaneView
    present: Spans
    unsure: Spans
    figures: dict[str, Figure]
    """By operator. Only a label that is present has them."""


def write_report(service: Service, case_id: str, file: IO[bytes]) -> None:
    case, timeline = service.case(case_id), service.timeline(case_id)
    figures = Figures(service.store, case.id)
    sections = [_section(task, figures, case.duration) for task in task_views(timeline)]
    page = _PAGES.get_template("report.html").render(
        case=case,
        procedure=timeline.procedure,
        why_withheld=timeline.why_withheld,
        sections=sections,
        sources=[source for source in timeline.sources if source.kind != "correction"],
        corrections=[correction for correction in corrections_of(timeline)[::-1] if correction.claims],
        notes=service.store.notes.list(case.id),
        provenance=provenance(service.store, case.id),
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )
    file.write(page.encode())


def _section(task: TaskView, figures: Figures, duration: float) -> dict[str, object]:
    rows = [_row(task, lane, figures) for lane in task.lanes]
    unseen = [row.lane for row in rows if not row.present and not row.unsure]
    absent = [lane for lane in unseen if figures.of("seen", task.task, lane.label).value is False]
    return {
        "task": task,
        "covered": 1 - Spans([*task.unusable, *task.failed, *task.unanalysed]).duration / duration,
        "found": sorted((row for row in rows if row.present), key=lambda row: row.present.start),
        "unsure": sorted((row for row in rows if row.unsure and not row.present), key=lambda row: -row.unsure.duration),
        "absent": [lane.name for lane in absent],
        "unknown": [lane.name for lane in unseen if lane not in absent],
    }


def _row(task: TaskView, lane: LaneView, figures: Figures) -> _Row:
    present, unsure = (Spans(run[:2] for run in runs) for runs in (lane.episodes, lane.unsure))
    measures = ("duration", "start", "end", "episodes") if present else ()
    return _Row(lane, present, unsure, {each: figures.of(each, task.task, lane.label) for each in measures})
