"""A case in the forms that leave SurgEye: a report, tables, annotations and clips."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Literal

from surgeye.exports.coco import write_coco, write_coco_pictures
from surgeye.exports.report import write_report
from surgeye.exports.tables import write_chapters, write_csv, write_json, write_unsure
from surgeye.exports.training import write_corrections
from surgeye.exports.watch import Watch
from surgeye.service import Service

FormatName = Literal["report", "csv", "unsure", "json", "vtt", "coco", "coco-pictures", "corrections"]
Writer = Callable[[Service, str, IO[bytes], Watch], None]


@dataclass(frozen=True)
class Format:
    suffix: str
    media_type: str
    writer: Writer

    def write(self, service: Service, case_id: str, file: IO[bytes], abandoned: threading.Event | None = None) -> None:
        watch = Watch(service, case_id, abandoned)
        self.writer(service, case_id, file, watch)
        watch.confirm()

    def file_name(self, case_id: str) -> str:
        """Never the recording's own name, which often holds a patient's."""
        return f"surgeye-{case_id}{self.suffix}"


def _quick(write: Callable[[Service, str, IO[bytes]], None]) -> Writer:
    """For a writer that is done too soon to be worth stopping."""
    return lambda service, case_id, file, watch: write(service, case_id, file)


FORMATS: dict[FormatName, Format] = {
    "report": Format(".html", "text/html", _quick(write_report)),
    "csv": Format(".csv", "text/csv", _quick(write_csv)),
    "unsure": Format("-unsure.csv", "text/csv", _quick(write_unsure)),
    "json": Format(".json", "application/json", _quick(write_json)),
    "vtt": Format(".vtt", "text/vtt", _quick(write_chapters)),
    "coco": Format(".coco.json", "application/json", write_coco),
    "coco-pictures": Format("-coco.zip", "application/zip", write_coco_pictures),
    "corrections": Format("-corrections.zip", "application/zip", write_corrections),
}
