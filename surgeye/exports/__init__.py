"""A case in the forms that leave SurgEye: a report, tables, annotations and clips."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Literal

from surgeye.exports.coco import write_coco
from surgeye.exports.report import write_report
from surgeye.exports.tables import write_chapters, write_csv, write_json
from surgeye.exports.training import write_corrections
from surgeye.service import Service

FormatName = Literal["report", "csv", "json", "vtt", "coco", "corrections"]


@dataclass(frozen=True)
class Format:
    suffix: str
    media_type: str
    write: Callable[[Service, str, IO[bytes]], None]

    def file_name(self, case_id: str) -> str:
        """Never the recording's own name, which often holds a patient's."""
        return f"surgeye-{case_id}{self.suffix}"


FORMATS: dict[FormatName, Format] = {
    "report": Format(".html", "text/html", write_report),
    "csv": Format(".csv", "text/csv", write_csv),
    "json": Format(".json", "application/json", write_json),
    "vtt": Format(".vtt", "text/vtt", write_chapters),
    "coco": Format(".coco.json", "application/json", write_coco),
    "corrections": Format("-corrections.zip", "application/zip", write_corrections),
}
