"""SurgEye from Python: scripts and notebooks. It shares its cases with the command line and the server."""

import os
import tempfile
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any, Self

from agent.answer import Answer
from memory_store.cases import LIBRARY_ID, Case
from memory_store.details import Detail
from memory_store.traces import Trace
from perception.errors import InputError
from perception.evidence import Interval
from surgeye.cohort.curves import curves
from surgeye.cohort.sheets import curves_sheet, table_sheet
from surgeye.cohort.table import Selection, cohort
from surgeye.details_sheet import SheetReport, import_details
from surgeye.exports import FORMATS, FormatName
from surgeye.exports.clip import check_span, clip_name, write_clip
from surgeye.exports.operative_note import NoteTemplates, OperativeNote, draft_note
from surgeye.exports.reel import Reel, ReelOptions, SavedReel, plan_reel, reel_name, write_reel
from surgeye.service import Files, Service
from surgeye.settings import Settings

Destination = str | os.PathLike[str] | None


class SurgEye:
    """Settings are keyword arguments, such as `home` or `llm_url`, or else `SURGEYE_*` variables."""

    def __init__(self, **settings: Any) -> None:
        self._service = Service(Settings(**settings))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._service.close()

    def add(self, files: Files, procedure: str | None = None) -> "Operation":
        """A video, an image, or a list of a recording's parts. The same files give the same case."""
        return Operation(self._service.add_case(files, procedure).id, self._service)

    def case(self, case_id: str) -> "Operation":
        """A stored case. `sample` is the bundled one."""
        return Operation(self._service.case(case_id).id, self._service)

    def cases(self) -> list["Operation"]:
        """Newest first."""
        return [Operation(case.id, self._service) for case in self._service.cases()]

    def import_details(self, path: str | os.PathLike[str], day_first: bool | None = None) -> SheetReport:
        """Set details from a CSV or .xlsx file with a row for each case. `day_first` settles dates like 03/04/2024."""
        return import_details(self._service, Path(path).expanduser(), day_first)

    def ask(self, question: str, *, after: Answer | None = None) -> Answer:
        """A question about all cases. Nothing is analysed for it."""
        return self._service.ask(LIBRARY_ID, question, conversation_id=after.conversation_id if after else None)

    def query(self, text: str, after: Answer | None = None) -> Answer:
        """`ask` for an expression such as `median(duration(hook))`, with no language model."""
        return self._service.query(LIBRARY_ID, text, conversation_id=after.conversation_id if after else None)

    def table(self, *measures: str, where: str | None = None, procedure: str | None = None) -> Any:
        """A pandas DataFrame with a row for each case: its details, and these queries or the length of each phase."""
        found = cohort(self._service.library(), Selection(procedure=procedure, where=where), measures)
        if found.cannot_tell:
            warnings.warn(f"Left out, as `where` cannot be told of them: {', '.join(found.cannot_tell)}.", stacklevel=2)
        return table_sheet(self._service.store, found).frame()

    def curves(
        self, measure: str, by: str = "surgeon", *, where: str | None = None, procedure: str | None = None
    ) -> Any:
        """A pandas DataFrame with the points of each surgeon's learning curve, and their CUSUM."""
        found = curves(self._service.library(), Selection(procedure=procedure, where=where), measure, by)
        return curves_sheet(self._service.store, found).frame()

    def plan_reel(self, query: str, cases: Iterable["Operation | str"], **options: Any) -> Reel:
        """What `reel` would cut. The options are `before`, `after`, `title`, `caption` and `overlays`."""
        ids = [case if isinstance(case, str) else case.id for case in cases]
        return plan_reel(self._service, ReelOptions.checked(query=query, case_ids=ids, **options))

    def reel(
        self, query: str, cases: Iterable["Operation | str"], path: Destination = None, **options: Any
    ) -> SavedReel:
        """One moment from each case, as a captioned video that is blanked like a clip. See the result's `left_out`."""
        reel = self.plan_reel(query, cases, **options)
        return SavedReel(**dict(reel), path=_save(partial(write_reel, self._service, reel), path, reel_name()))

    @property
    def note_templates(self) -> NoteTemplates:
        """The templates of operative notes, to `list`, `get`, `save` or `delete`."""
        return NoteTemplates(self._service.store)

    def trace(self, answer: Answer) -> Trace:
        """Every model call and query behind an answer."""
        return self._service.store.traces.get(answer.trace_id)


@dataclass(frozen=True)
class Operation:
    """One case."""

    id: str
    _service: Service = field(repr=False)

    @property
    def info(self) -> Case:
        return self._service.case(self.id)

    def describe(self, name: str | None = None, **details: Detail | None) -> Self:
        """Rename it, or set details such as `surgeon` and `date`. None removes one."""
        self._service.describe(self.id, name, details)
        return self

    def ask(self, question: str, *, at: float | None = None, after: Answer | None = None) -> Answer:
        """Analyses what the question needs. `at` is its "now" in seconds, and `after` the answer that it follows up."""
        conversation_id = after.conversation_id if after else None
        return self._service.ask(self.id, question, at=at, conversation_id=conversation_id, wait=True)

    def query(self, text: str, at: float | None = None, after: Answer | None = None) -> Answer:
        """`ask` for an expression such as `duration(hook)`, with no language model. `that` names `after`'s query."""
        conversation_id = after.conversation_id if after else None
        return self._service.query(self.id, text, at=at, conversation_id=conversation_id, wait=True)

    def analyse(self, progress: Callable[[float], None] | None = None) -> Self:
        """Run every task over the whole recording. What was analysed before is not analysed again."""
        if self.info.parts:
            self._service.analyse(self.id, progress)
        return self

    def name_procedure(self, procedure: str | None, progress: Callable[[float], None] | None = None) -> Self:
        """Say what the footage shows, or with None leave that to be recognised, and analyse it accordingly."""
        self._service.name_procedure(self.id, procedure)
        return self.analyse(progress)

    @property
    def withheld(self) -> str | None:
        """Why labels that hold only for some procedure are left out, if any are."""
        return self._service.timeline(self.id).why_withheld

    def timeline(self) -> list[Interval]:
        """What has been found so far. `pandas.DataFrame` takes it as it is."""
        return self._service.timeline(self.id).intervals()

    def unsure(self) -> list[Interval]:
        """Where a label is neither asserted nor ruled out. These are places to look, and are not in `timeline`."""
        return self._service.timeline(self.id).intervals(unsure=True)

    def export(self, format: FormatName, path: Destination = None) -> Path:
        """Write what has been found so far. Without a path, or with a folder, the file is named after the case."""
        if format not in FORMATS:
            raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
        return _save(partial(FORMATS[format].write, self._service, self.id), path, FORMATS[format].file_name(self.id))

    def clip(
        self,
        start: float,
        end: float,
        path: Destination = None,
        *,
        overlays: bool = False,
        tell: Callable[[str], None] = warnings.warn,
    ) -> Path:
        """No sound, no metadata, and out-of-body frames blanked. This is not certified de-identification.

        `tell` gets a sentence on whatever was cut off or blanked.
        """
        check_span(self.info, start, end)

        def write(file: IO[bytes]) -> None:
            for note in write_clip(self._service, self.id, file, start, end, overlays=overlays):
                tell(note)

        return _save(write, path, clip_name(self.info, start, end))

    def operative_note(self, template: str | None = None, *, text: str | None = None) -> OperativeNote:
        """A draft from the template of this name, from a template's `text`, or else from the procedure's."""
        return draft_note(self._service, self.id, template, text=text)

    def delete(self) -> None:
        self._service.delete(self.id)


def _save(write: Callable[[IO[bytes]], None], path: Destination, name: str) -> Path:
    """The file appears whole or not at all, so a failure leaves an earlier export as it was."""
    target = Path(path or ".").expanduser()
    target = target / name if target.is_dir() else target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            with Path(folder, name).open("w+b") as file:
                write(file)
            Path(folder, name).replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from error
    return target
